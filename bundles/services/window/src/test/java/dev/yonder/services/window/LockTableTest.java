package dev.yonder.services.window;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.core.Mapping;
import dev.yonder.linux.MemoryFile;
import dev.yonder.services.window.LockTable.Answer;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

class LockTableTest {
    private static final int CAPACITY = 13;
    private static final long MUTEX = 8;
    private static final long ENTRIES = 48;

    private final Set<Integer> ended = new HashSet<>();
    private final Mapping memory;
    private final LockTable table;

    LockTableTest() throws IOException {
        try (MemoryFile file = MemoryFile.create("lock", 4096)) {
            memory = new Mapping(file);
        }
        table = new LockTable(memory, 0, ENTRIES + CAPACITY * Long.BYTES, 0, ended::contains);
    }

    private static long[] woken(LockTable.@Nullable Grants grants) {
        return Objects.requireNonNull(grants).entries();
    }

    private static boolean isExclusive(long entry) {
        return (entry & 1) != 0;
    }

    private static List<Long> frontOf(List<Long> queue) {
        return queue.isEmpty() || !isExclusive(queue.getFirst())
                ? queue.stream().takeWhile(entry -> !isExclusive(entry)).toList()
                : List.of(queue.getFirst());
    }

    /** The table as a plain queue, whose front holds the lock. Each step is done to both, and their answers are compared. */
    private final class Model {
        final List<Long> queue = new ArrayList<>();
        final Set<Long> toWake = new HashSet<>();
        boolean holderFailed;

        void take(long entry) {
            boolean taken = table.tryTake(entry);
            assertThat(taken).isEqualTo(queue.isEmpty() && !holderFailed);
            if (taken) {
                queue.add(entry);
            }
        }

        void ask(long entry, boolean queued, boolean wake) {
            Answer answer = table.ask(entry, queued, wake);
            if (!queued && queue.size() == CAPACITY) {
                assertThat(answer).isEqualTo(Answer.FULL);
                return;
            }
            if (!queued) {
                queue.add(entry);
            }
            if (wake) {
                toWake.add(entry);
            }
            Answer grant = holderFailed ? Answer.GRANTED_AFTER_FAILURE : Answer.GRANTED;
            assertThat(answer).isEqualTo(frontOf(queue).contains(entry) ? grant : Answer.QUEUED);
        }

        void release(long entry, boolean mayBeUsed) {
            List<Long> holders = frontOf(queue);
            boolean used = mayBeUsed && holders.contains(entry);
            holderFailed &= !(used && isExclusive(entry));
            queue.remove(entry);
            long handOvers = table.handOvers();
            check(table.release(entry, used), holders, handOvers);
        }

        void fail(int rank) {
            List<Long> holders = frontOf(queue);
            holderFailed |= holders.stream().anyMatch(held -> LockTable.rankOf(held) == rank);
            queue.removeIf(entry -> LockTable.rankOf(entry) == rank);
            long handOvers = table.handOvers();
            check(table.removeFailed(rank), holders, handOvers);
        }

        private void check(LockTable.@Nullable Grants grants, List<Long> oldHolders, long oldHandOvers) {
            List<Long> granted = new ArrayList<>(frontOf(queue));
            granted.removeAll(oldHolders);
            if (!granted.isEmpty()) {
                assertThat(table.handOvers()).isNotEqualTo(oldHandOvers);
            }
            granted.retainAll(toWake);
            assertThat(LongStream.of(woken(grants)).boxed().toList()).isEqualTo(granted);
            if (!granted.isEmpty()) {
                assertThat(Objects.requireNonNull(grants).afterFailure()).isEqualTo(holderFailed);
            }
        }
    }

    @Test
    void shouldGrantInOrderAndWakeTheWaitersThatAskForIt() {
        SplittableRandom random = new SplittableRandom(1);
        Model model = new Model();
        for (long ticket = 1; ticket < 40_000; ticket++) {
            // The queue grows and drains alternately, so that it is both full and often given up.
            int requests = ticket / 500 % 2 == 0 ? 12 : 5;
            int choice = model.queue.isEmpty() ? random.nextInt(requests) : random.nextInt(24);
            long entry = choice < requests
                    ? LockTable.entry(random.nextInt(4), ticket, random.nextInt(3) == 0)
                    : model.queue.get(random.nextInt(random.nextBoolean() ? 1 : model.queue.size()));
            if (choice < 2) {
                model.take(entry);
            } else if (choice < 16) {
                model.ask(entry, choice >= requests, random.nextBoolean());
            } else if (choice < 23) {
                model.release(entry, random.nextBoolean());
            } else {
                model.fail(LockTable.rankOf(entry));
            }
            assertThat(LongStream.of(table.holders()).boxed().toList()).isEqualTo(frontOf(model.queue));
        }
    }

    @Test
    void shouldGiveUpTheQueueOnceOnlyAHolderIsLeft() {
        long first = LockTable.entry(0, 1, true);
        long second = LockTable.entry(1, 1, false);
        assertThat(table.tryTake(first)).isTrue();
        assertThat(table.ask(second, false, true)).isEqualTo(Answer.QUEUED);
        assertThat(table.tryFree(first)).isFalse();
        assertThat(woken(table.release(first, true))).containsExactly(second);
        assertThat(table.tryFree(second)).isTrue();
    }

    @Test
    void shouldTakeTheMutexOverOnlyFromARankThatHasEnded() {
        long holder = LockTable.entry(3, 1, true);
        long waiter = LockTable.entry(0, 1, true);
        assertThat(table.tryTake(holder)).isTrue();
        memory.set(MUTEX, 3 + 1);
        assertThat(table.ask(waiter, false, true)).isEqualTo(Answer.TRY_AGAIN);
        assertThat(table.removeFailed(3)).isNull();
        ended.add(3);
        assertThat(woken(table.removeFailed(3))).isEmpty();
        assertThat(table.ask(waiter, false, true)).isEqualTo(Answer.GRANTED_AFTER_FAILURE);
    }

    @Test
    void shouldRemoveBothCopiesOfAnEntryThatADeadProcessWasMoving() {
        long reader = LockTable.entry(0, 1, false);
        long dead = LockTable.entry(1, 1, false);
        long writer = LockTable.entry(2, 1, true);
        LongStream.of(reader, dead, writer).forEach(entry -> table.ask(entry, false, true));
        // The first store of the dead rank's release.
        memory.set(ENTRIES + Long.BYTES, memory.get(ENTRIES));
        assertThat(woken(table.removeFailed(1))).isEmpty();
        assertThat(woken(table.release(reader, true))).containsExactly(writer);
        assertThat(table.ask(writer, true, false)).isEqualTo(Answer.GRANTED);
    }
}
