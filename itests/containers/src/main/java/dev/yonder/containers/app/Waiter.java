package dev.yonder.containers.app;

import dev.yonder.Communicator;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.window.LockType;
import dev.yonder.window.Window;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.osgi.service.component.annotations.Activate;
import org.osgi.service.component.annotations.Component;
import org.osgi.service.component.annotations.Deactivate;
import org.osgi.service.component.annotations.Reference;

/** Waits for rank 0 in every way, and stops by joining those threads. Each prints how its wait ended. */
@Component
public final class Waiter {
    private final Thread starter;
    private final List<Thread> waiters = new ArrayList<>();

    @Activate
    public Waiter(@Reference Yonder yonder) {
        starter = Thread.ofPlatform().start(() -> start(yonder.world()));
    }

    private void start(Communicator world) {
        Communicator own = world.duplicate();
        Communicator other = world.duplicate();
        Communicator third = world.duplicate();
        Window window = Window.allocate(world, Long.BYTES);
        own.send(MemorySegment.ofArray(new long[] {42}), 0, 4);
        // Rank 0 holds its own lock by now.
        world.barrier();
        MemorySegment buffer = MemorySegment.ofArray(new long[1]);
        await("barrier", own::barrier);
        await("async", () -> other.barrierAsync().await());
        await("receive", () -> world.receive(buffer, 0, 1));
        await("any", () -> world.receive(buffer, Communicator.ANY, 2));
        await("lock", () -> window.lock(LockType.EXCLUSIVE, 0).close());
        await("notification", () -> {
            var _ = window.awaitAnyNotification(Duration.ofHours(1));
        });
        await("behind", () -> {
            var _ = third.barrierAsync();
            third.barrier();
        });
        await("posted", () -> world.receiveAsync(buffer, 0, 3).await());
    }

    private void await(String name, Runnable wait) {
        waiters.add(Thread.ofPlatform().name(name).start(() -> {
            try {
                wait.run();
            } catch (YonderException e) {
                System.out.println(name + " ends with " + e.code());
            }
        }));
    }

    @Deactivate
    void stop() throws InterruptedException {
        starter.join();
        for (Thread waiter : waiters) {
            waiter.join();
        }
        System.out.println("the waiter has stopped");
    }
}
