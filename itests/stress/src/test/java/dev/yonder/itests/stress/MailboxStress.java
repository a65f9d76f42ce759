package dev.yonder.itests.stress;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.FORBIDDEN;

import dev.yonder.core.Mapping;
import dev.yonder.core.mailbox.Fragment;
import dev.yonder.core.mailbox.MailboxLayout;
import dev.yonder.core.mailbox.MailboxReader;
import dev.yonder.core.mailbox.MailboxWriter;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.JJJ_Result;
import org.openjdk.jcstress.infra.results.JJ_Result;
import org.openjdk.jcstress.infra.results.ZZ_Result;

/** The fragments, the credit and the wake-ups of a mailbox. */
public final class MailboxStress {
    private static final int IN_SLOT = 16;
    private static final int IN_RING = 64;
    private static final int RING_BYTES = 2 * IN_RING;
    private static final long BYTES = MailboxLayout.byteSize(RING_BYTES);
    private static final Mapping MEMORY = Slots.map(BYTES);
    private static final Slots MAILBOXES = new Slots(MEMORY.segment());

    /** How long one side polls, so that it acts just after the other has. */
    private static final int LOOKS = 64;

    private static final long ABSENT = 0;
    private static final long TORN = -1;

    private MailboxStress() {}

    /** Both sides of one mailbox, which also holds its writer's credit, as a rank's mailbox for itself does. */
    private static final class Sides {
        final long base = MAILBOXES.nextOffset();
        final MailboxWriter writer = new MailboxWriter(RING_BYTES);
        final MailboxReader reader = new MailboxReader(MEMORY, base, RING_BYTES);

        Sides() {
            MEMORY.segment().asSlice(base + BYTES - RING_BYTES, RING_BYTES).fill((byte) 0);
        }

        /** Sends a fragment that has one value in every word, and says whether there was room. */
        boolean send(int length, long value) {
            writer.onCredit(reader.credit());
            long header = writer.place(Fragment.STEP, length);
            if (header == 0) {
                return false;
            }
            for (int at = 0; at < length; at += Long.BYTES) {
                MEMORY.set(base + MailboxLayout.offsetOf(header) + at, value);
            }
            writer.advance();
            MailboxWriter.publish(MEMORY, base, header, value, value);
            return true;
        }

        /** Returns the next fragment's value, and gives credit for it if that is due. */
        long receive() {
            for (int looks = 0; !reader.hasArrived(reader.count()); looks++) {
                if (looks == LOOKS) {
                    return ABSENT;
                }
            }
            Fragment fragment = reader.first();
            boolean whole = fragment.key() != ABSENT && fragment.context() == fragment.key();
            for (int i = fragment.length() / Long.BYTES - 1; i >= 0; i--) {
                whole &= fragment.word(i) == fragment.key();
            }
            if (reader.drop()) {
                MailboxWriter.publishCredit(MEMORY, base, reader.count());
            }
            return whole ? fragment.key() : TORN;
        }
    }

    @JCStressTest
    @Outcome(
            id = {"0, 0", "0, 1", "1, 0", "1, 2"},
            expect = ACCEPTABLE,
            desc = "What had arrived was whole and in order")
    @Outcome(expect = FORBIDDEN, desc = "The reader saw part of a fragment")
    @State
    public static class WholeLetters {
        private final Sides sides = new Sides();

        @Actor
        public void writer() {
            sides.send(IN_SLOT, 1);
            sides.send(IN_RING, 2);
        }

        @Actor
        public void reader(JJ_Result result) {
            result.r1 = sides.receive();
            result.r2 = sides.receive();
        }
    }

    @JCStressTest
    @Outcome(id = "false, false", expect = FORBIDDEN, desc = "The reader sleeps through the fragment")
    @Outcome(expect = ACCEPTABLE, desc = "The reader saw the fragment, or is woken")
    @State
    public static class SleepAgainstLetter {
        private final Sides sides = new Sides();
        private final long header = sides.writer.place(Fragment.STEP, 0);

        @Actor
        public void reader(ZZ_Result result) {
            sides.reader.setAsleep(true);
            result.r1 = sides.reader.hasArrived(0);
        }

        @Actor
        public void writer(ZZ_Result result) {
            MailboxWriter.publish(MEMORY, sides.base, header, 1, 1);
            result.r2 = MailboxWriter.takeAsleep(MEMORY, sides.base);
        }
    }

    @JCStressTest
    @Outcome(id = "false, false", expect = FORBIDDEN, desc = "The owner sleeps through the credit")
    @Outcome(expect = ACCEPTABLE, desc = "The owner saw the credit, or is woken")
    @State
    public static class SleepAgainstCredit {
        private final Sides sides = new Sides();

        @Actor
        public void owner(ZZ_Result result) {
            sides.reader.setAsleep(true);
            result.r1 = sides.reader.credit() == 1;
        }

        @Actor
        public void peer(ZZ_Result result) {
            MailboxWriter.publishCredit(MEMORY, sides.base, 1);
            result.r2 = MailboxWriter.takeAsleep(MEMORY, sides.base);
        }
    }

    /** The ring starts full, and the writer takes each part of it as soon as it has the credit. */
    @JCStressTest
    @Outcome(
            id = {"1, 2, 0", "1, 2, 1", "1, 2, 2"},
            expect = ACCEPTABLE,
            desc = "The writer reused only what had been read")
    @Outcome(expect = FORBIDDEN, desc = "The writer overwrote unread bytes")
    @State
    public static class CreditAgainstReuse {
        private final Sides sides = new Sides();

        public CreditAgainstReuse() {
            sides.send(IN_RING, 1);
            sides.send(IN_RING, 2);
        }

        @Actor
        public void reader(JJJ_Result result) {
            result.r1 = sides.receive();
            result.r2 = sides.receive();
        }

        @Actor
        public void writer(JJJ_Result result) {
            int sent = 0;
            for (int looks = 0; looks < LOOKS; looks++) {
                sent += sides.send(IN_RING, 3 + sent) ? 1 : 0;
            }
            result.r3 = sent;
        }
    }
}
