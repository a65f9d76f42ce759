package dev.yonder.containers.app;

import dev.yonder.Yonder;
import dev.yonder.window.Epoch;
import dev.yonder.window.Window;
import java.util.concurrent.locks.LockSupport;
import org.osgi.framework.BundleContext;
import org.osgi.service.component.annotations.Activate;
import org.osgi.service.component.annotations.Component;
import org.osgi.service.component.annotations.Deactivate;
import org.osgi.service.component.annotations.Reference;

/** Takes tickets from rank 0 until it is stopped, and prints its bundle's name with each change of transport. */
@Component
public final class TicketTaker {
    private final Thread worker;
    private volatile boolean stopping;

    @Activate
    public TicketTaker(BundleContext context, @Reference Yonder yonder) {
        String name = context.getBundle().getSymbolicName();
        // Collectives wait for other ranks, and activation must not.
        worker = Thread.ofPlatform().name(name).start(() -> work(name, yonder));
    }

    private void work(String name, Yonder yonder) {
        long taken = 0;
        String transport = "";
        try (Window tickets = Window.allocate(yonder.world(), 0);
                Epoch _ = tickets.lockAll()) {
            for (; !stopping; taken++) {
                String now = yonder.world().transportTo(0);
                long ticket = tickets.fetchAndAdd(0, 0, 1);
                if (ticket != taken) {
                    throw new IllegalStateException(name + " got ticket " + ticket + " in place of " + taken);
                }
                if (!now.equals(transport) || taken % 100 == 0) {
                    transport = now;
                    System.out.println(name + " is at " + taken + " on " + transport);
                }
                LockSupport.parkNanos(1_000_000);
            }
        }
        System.out.println(name + " took " + taken);
    }

    @Deactivate
    void stop() throws InterruptedException {
        stopping = true;
        worker.join();
    }
}
