package dev.yonder.itests.faults;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.yonder.Communicator;
import dev.yonder.harness.Await;
import dev.yonder.harness.Job;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Task;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ShrinkTest {
    @ParameterizedTest
    @ValueSource(strings = {"shm", "tcp"})
    void shouldAgreeOnTheMembersWhileMoreRanksDie(String transport) {
        SplittableRandom random = new SplittableRandom(Long.getLong("yonder.test.seed", 1));
        List<Integer> survivors = List.of(1, 3);
        try (Job job = Jobs.startInJvm(5, transport)) {
            job.onAll(rank -> {
                List<String> history = new CopyOnWriteArrayList<>();
                rank.keep("history", history);
                rank.keep("shrinker", Task.start(() -> shrinkUntilTwoAreLeft(rank, history)));
                Await.until("the shrinking is under way", () -> history.size() > 3);
            });
            List<Task> crashes = new ArrayList<>();
            for (int victim : new int[] {0, 4, 2}) {
                LockSupport.parkNanos(random.nextLong(10_000_000));
                // An abandon waits for its framework to stop, and the next loss must not wait for that.
                crashes.add(Task.start(() -> job.crash(victim)));
            }
            crashes.forEach(Task::join);
            List<String> histories = job.ask(survivors, rank -> {
                rank.kept("shrinker", Task.class).join();
                return rank.kept("history", List.class).toString();
            });
            assertEquals(histories.getFirst(), histories.getLast());
            Jobs.finishAfterLoss(job);
        }
    }

    private static void shrinkUntilTwoAreLeft(Rank rank, List<String> history) {
        Communicator members = rank.communicator();
        while (members.size() > 2) {
            members = members.shrink();
            history.add(Integer.toString(members.size()));
        }
        assertArrayEquals(new long[] {1, 3}, members.allgather(rank.id()));
    }
}
