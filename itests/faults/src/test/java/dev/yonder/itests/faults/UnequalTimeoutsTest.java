package dev.yonder.itests.faults;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import dev.yonder.harness.Await;
import dev.yonder.harness.Job;
import dev.yonder.harness.Rank;
import java.util.List;
import org.junit.jupiter.api.Test;

class UnequalTimeoutsTest {
    @Test
    void shouldKeepAnIdleLinkBetweenRanksWhoseTimeoutsDiffer() {
        try (Job job = Jobs.startEach("core.timeout=1h", "core.timeout=" + Jobs.SILENCE.toSeconds() + "s")) {
            job.onAll(Rank::barrier);
            job.on(1, rank -> rank.keep("flight", new Flight("dev.yonder.Swap")));

            assertFalse(Await.within(Jobs.SILENCE, () -> job.live().size() < 2));

            job.onAll(Rank::barrier);
            List<String> swaps =
                    job.ask(1, rank -> rank.kept("flight", Flight.class).land(rank));
            assertEquals(List.of(), swaps);
            job.finish().succeeded();
        }
    }
}
