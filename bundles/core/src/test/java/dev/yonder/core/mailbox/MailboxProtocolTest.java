package dev.yonder.core.mailbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.core.Mapping;
import dev.yonder.linux.MemoryFile;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.Set;
import java.util.SplittableRandom;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** A writer and a reader on one thread. Frames keep their order and come late, so stores overtake them. */
class MailboxProtocolTest {
    private static final long RING_BYTES = MailboxLayout.ringBytes(1 << 20);
    private static final long BASE = 4096;
    private static final int STAMPS = 1 << 16;

    private final SplittableRandom random = new SplittableRandom(Long.getLong("yonder.test.seed", 1));
    private final MemorySegment noise = MemorySegment.ofArray(
            random.longs(MailboxLayout.MAX_FRAGMENT_BYTES / 4).toArray());
    private final MemorySegment copy = MemorySegment.ofArray(new byte[MailboxLayout.MAX_FRAGMENT_BYTES]);
    private final Mapping memory;
    private final MailboxWriter writer = new MailboxWriter(RING_BYTES);
    private final MailboxReader reader;

    private final ArrayDeque<Sent> unread = new ArrayDeque<>();
    private final ArrayDeque<Sent> frames = new ArrayDeque<>();
    private final ArrayDeque<Long> creditFrames = new ArrayDeque<>();
    private final Set<Long> arrived = new HashSet<>();
    private long sent;

    private record Sent(long number, long header, int kindAndFlags, MemorySegment payload) {}

    MailboxProtocolTest() throws IOException {
        try (MemoryFile file = MemoryFile.create("mailbox", BASE + MailboxLayout.byteSize(RING_BYTES))) {
            memory = new Mapping(file);
        }
        reader = new MailboxReader(memory, BASE, RING_BYTES);
    }

    @AfterEach
    void retire() {
        memory.retire();
    }

    @Test
    void shouldGiveEveryLetterOnceAndInOrderWhileTheRingTheSlotsAndTheStampWrap() {
        int refusals = 0;
        while (sent < 2 * STAMPS + MailboxLayout.SLOTS) {
            int longest = random.nextInt(4) == 0 ? MailboxLayout.MAX_FRAGMENT_BYTES : 1 << random.nextInt(10);
            for (int left = random.nextInt(2 * MailboxLayout.SLOTS); left > 0; left--) {
                if (!send(random.nextInt(longest + 1), random.nextInt(8) == 0)) {
                    refusals++;
                    break;
                }
            }
            deliverFrames(random.nextInt(MailboxLayout.SLOTS / 2));
            read(random.nextInt(2 * MailboxLayout.SLOTS));
        }
        settle();
        assertThat(reader.count()).isEqualTo(sent);
        assertThat(refusals).isPositive();
    }

    /** Credit comes in batches, and what is held back must never block the writer. */
    @Test
    void shouldHaveRoomForTheLongestLetterOnceAllHasBeenRead() {
        for (int i = 0; i < 20_000; i++) {
            assertTrue(send(random.nextInt(1 + (1 << random.nextInt(17))), false));
            settle();
            writer.onCredit(reader.credit());
            assertThat(writer.place(0, MailboxLayout.MAX_FRAGMENT_BYTES)).isNotZero();
        }
    }

    @Test
    void shouldWakeASleeperOnce() {
        assertThat(MailboxWriter.takeAsleep(memory, BASE)).isFalse();
        reader.setAsleep(true);
        assertThat(MailboxWriter.takeAsleep(memory, BASE)).isTrue();
        assertThat(MailboxWriter.takeAsleep(memory, BASE)).isFalse();
    }

    private boolean send(int length, boolean framed) {
        int kindAndFlags = random.nextInt(1 << 10);
        writer.onCredit(reader.credit());
        long header = writer.place(kindAndFlags, length);
        if (header == 0) {
            return false;
        }
        writer.advance();
        Sent fragment = new Sent(sent++, header, kindAndFlags, noise.asSlice(random.nextInt(STAMPS), length));
        unread.add(fragment);
        if (framed) {
            frames.add(fragment);
        } else {
            deliver(fragment);
        }
        return true;
    }

    private void deliver(Sent fragment) {
        memory.segment().asSlice(BASE + MailboxLayout.offsetOf(fragment.header)).copyFrom(fragment.payload);
        MailboxWriter.publish(memory, BASE, fragment.header, fragment.number, ~fragment.number);
        arrived.add(fragment.number);
    }

    private void deliverFrames(int most) {
        for (int i = 0; i < most && !frames.isEmpty(); i++) {
            deliver(frames.remove());
        }
        for (int i = 0; i < most && !creditFrames.isEmpty(); i++) {
            reader.onCreditFrame(creditFrames.remove());
        }
    }

    private void read(int most) {
        for (int i = 0; i < most; i++) {
            boolean due = arrived.remove(reader.count());
            assertEquals(due, reader.hasArrived(reader.count()), "whether the next fragment has arrived");
            if (!due) {
                return;
            }
            check(unread.remove(), reader.first());
            if (reader.drop()) {
                sendCredit();
            }
        }
    }

    private void check(Sent expected, Fragment fragment) {
        assertEquals(expected.number, fragment.context());
        assertEquals(~expected.number, fragment.key());
        assertEquals(expected.kindAndFlags, fragment.kindAndFlags());
        (random.nextBoolean() ? fragment : fragment.keep()).copyTo(copy, 0);
        assertEquals(-1, expected.payload.mismatch(copy.asSlice(0, fragment.length())), "the first wrong byte");
    }

    private void sendCredit() {
        if (random.nextBoolean()) {
            creditFrames.add(reader.count());
        } else {
            MailboxWriter.publishCredit(memory, BASE, reader.count());
        }
    }

    private void settle() {
        deliverFrames(Integer.MAX_VALUE);
        read(Integer.MAX_VALUE);
        deliverFrames(Integer.MAX_VALUE);
    }
}
