package dev.yonder.itests.handles;

import static dev.yonder.ErrorCode.HANDLER_FAILED;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.itests.handles.Handles.assertFailsSaying;

import dev.yonder.Yonder;
import dev.yonder.dpu.DpuSet;
import dev.yonder.handle.Registration;
import dev.yonder.harness.Await;
import dev.yonder.harness.Configuration;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;

class OverlappingCloseTest {
    @Scenario(
            ranks = 1,
            on = {Configuration.SHM, Configuration.MIXED})
    void shouldWaitAndThrowTheSameExceptInWhatTheFirstCloseWaitsFor(Rank rank) {
        Yonder lease = rank.newLease();
        CountDownLatch release = new CountDownLatch(1);
        Registration mine = Registration.ofFunctions(lease);
        mine.onAnyPut((_, _) -> {
            release.await();
            lease.close();
        });
        mine.handle().putAsync(longs(1), 0);
        DpuSet.allocate(lease, 1).callAsync((_, _) -> {
            release.await();
            lease.close();
            throw new IllegalStateException("lost");
        });
        CompletableFuture<Void> first = ClosingTest.beginClose(lease);
        Thread thread = Thread.currentThread();
        Thread.startVirtualThread(() -> {
            Await.until("the second close waits", () -> thread.getState() == Thread.State.WAITING);
            release.countDown();
        });
        assertFailsSaying(HANDLER_FAILED, "lost", lease::close);
        assertFailsSaying(HANDLER_FAILED, "lost", () -> ClosingTest.await(first));
        lease.close();
    }
}
