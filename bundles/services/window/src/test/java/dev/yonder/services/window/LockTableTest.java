package dev.yonder.services.window;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.core.memory.Guards;
import dev.yonder.services.window.LockTable.Answer;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class LockTableTest {
    private static final int CAPACITY = 13;

    private final MemorySegment memory = Arena.ofAuto().allocate(JAVA_LONG, 3 + CAPACITY);
    private final LockTable table = new LockTable(memory, Guards.newPrivateGuard(), new Guards(0, _ -> false));

    private static boolean isExclusive(long entry) {
        return (entry & 1) != 0;
    }

    private static List<Long> frontOf(List<Long> queue) {
        return queue.isEmpty() || !isExclusive(queue.getFirst())
                ? queue.stream().takeWhile(entry -> !isExclusive(entry)).toList()
                : List.of(queue.getFirst());
    }

    @Test
    void shouldGrantInOrderAndTellEveryWaiterOfItsTurn() {
        SplittableRandom random = new SplittableRandom(1);
        List<Long> queue = new ArrayList<>();
        Set<Long> granted = new HashSet<>();
        Set<Long> told = new HashSet<>();
        boolean holderFailed = false;
        for (long ticket = 1; ticket < 50_000; ticket++) {
            int choice = queue.isEmpty() ? 0 : random.nextInt(20);
            long entry = choice < 8
                    ? LockTable.entry(random.nextInt(4), ticket, random.nextInt(3) == 0)
                    : queue.get(random.nextInt(random.nextBoolean() ? 1 : queue.size()));
            if (choice < 8 && queue.size() == CAPACITY) {
                assertThat(table.ask(entry, false)).isEqualTo(Answer.FULL);
            } else if (choice < 13) {
                if (choice < 8) {
                    queue.add(entry);
                }
                boolean turn = frontOf(queue).contains(entry);
                assertThat(table.ask(entry, choice >= 8))
                        .isEqualTo(
                                !turn ? Answer.QUEUED : holderFailed ? Answer.GRANTED_AFTER_FAILURE : Answer.GRANTED);
                if (turn) {
                    granted.add(entry);
                }
            } else if (choice < 19) {
                boolean used = granted.contains(entry) && random.nextBoolean();
                holderFailed &= !(used && isExclusive(entry));
                queue.remove(entry);
                LongStream.of(table.release(entry, used)).forEach(told::add);
            } else {
                int member = LockTable.memberOf(entry);
                holderFailed |=
                        queue.stream().anyMatch(held -> LockTable.memberOf(held) == member && granted.contains(held));
                queue.removeIf(other -> LockTable.memberOf(other) == member);
                LongStream.of(table.removeFailed(member)).forEach(told::add);
            }
            assertThat(frontOf(queue)).allMatch(first -> granted.contains(first) || told.contains(first));
            assertThat(LongStream.of(table.holders()).boxed().toList())
                    .isEqualTo(queue.stream().filter(granted::contains).toList());
        }
    }

    @Test
    void shouldTellNobodyWhoseTurnAReleaseDoesNotBring() {
        long[] readers = LongStream.range(1, 5)
                .map(ticket -> LockTable.entry(0, ticket, false))
                .toArray();
        long writer = LockTable.entry(1, 1, true);
        table.ask(writer, false);
        LongStream.of(readers).forEach(reader -> table.ask(reader, false));
        assertThat(table.release(writer, true)).containsExactly(readers);
        table.ask(readers[0], true);
        assertThat(table.release(readers[0], true)).isEmpty();
    }

    @Test
    void shouldRemoveBothCopiesOfAnEntryThatADeadProcessWasMoving() {
        long reader = LockTable.entry(0, 1, false);
        long dead = LockTable.entry(1, 1, false);
        long writer = LockTable.entry(2, 1, true);
        LongStream.of(reader, dead, writer).forEach(entry -> table.ask(entry, false));
        // The first store of the dead rank's release.
        memory.setAtIndex(JAVA_LONG, 4, memory.getAtIndex(JAVA_LONG, 3));
        assertThat(table.removeFailed(1)).isEmpty();
        assertThat(table.release(reader, true)).containsExactly(writer);
        assertThat(table.ask(writer, true)).isEqualTo(Answer.GRANTED);
    }
}
