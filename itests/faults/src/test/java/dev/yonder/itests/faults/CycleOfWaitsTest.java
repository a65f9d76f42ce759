package dev.yonder.itests.faults;

import static dev.yonder.ReduceOp.SUM;
import static dev.yonder.harness.Failures.assertPeerFailed;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.yonder.Communicator;
import dev.yonder.harness.Job;
import dev.yonder.window.Epoch;
import dev.yonder.window.Exposure;
import dev.yonder.window.LockType;
import dev.yonder.window.Window;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class CycleOfWaitsTest {
    @Test
    void shouldWaitWhileAnotherThreadMayStillMakeTheMissingCall() {
        try (Job job = Job.start(2, "--set", "core.timeout=1h")) {
            List<CompletableFuture<?>> steps = job.begin(List.of(0, 1), rank -> {
                Communicator side = rank.keep("side", rank.communicator().duplicate());
                try (Window _ = Window.allocate(rank.communicator(), 8)) {
                    if (rank.id() == 1) {
                        assertEquals(2, side.allreduce(1, SUM));
                    }
                }
            });
            job.launcher()
                    .awaitWhileRunning(
                            "the cycle is found",
                            () -> job.launcher().err().contains("rank 0 in Window.close on window"));
            job.on(0, rank -> rank.kept("side", Communicator.class).allreduce(1, SUM));
            job.await(steps);
            job.finish().succeeded();
        }
    }

    @Test
    void shouldEndAnExposureThatAFailureHasUnwoundIntoWhileItsOriginWaitsForALock() {
        try (Job job = Jobs.startInJvm(3, "shm")) {
            job.onAll(rank -> {
                rank.keep("active", Window.allocate(rank.communicator(), 8));
                Window locked = rank.keep("locked", Window.allocate(rank.communicator(), 8));
                if (rank.id() == 0) {
                    rank.keep("held", locked.lock(LockType.EXCLUSIVE, 0));
                }
            });
            job.crash(2);
            job.on(List.of(0, 1), rank -> {
                Window locked = rank.kept("locked", Window.class);
                if (rank.id() == 1) {
                    locked.lock(LockType.EXCLUSIVE, 0).close();
                    return;
                }
                try (Epoch _ = rank.kept("held", Epoch.class)) {
                    Exposure exposure = rank.kept("active", Window.class)
                            .post(rank.communicator().group(1));
                    assertPeerFailed(2, rank::barrier);
                    assertPeerFailed(2, exposure::close);
                }
            });
            Jobs.finishAfterLoss(job);
        }
    }
}
