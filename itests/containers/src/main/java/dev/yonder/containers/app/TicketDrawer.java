package dev.yonder.containers.app;

import dev.yonder.Yonder;
import dev.yonder.handle.Handle;
import java.lang.foreign.MemorySegment;
import org.osgi.service.component.annotations.Activate;
import org.osgi.service.component.annotations.Component;
import org.osgi.service.component.annotations.Reference;

/** Draws one ticket from rank 0 each time that the {@code Yonder} service appears. */
@Component
public final class TicketDrawer {
    @Activate
    public TicketDrawer(@Reference Yonder yonder) {
        // Collectives wait for other ranks, and activation must not.
        Thread.ofPlatform().daemon().name("drawer").start(() -> {
            byte[] counter = new byte[Handle.BYTES];
            yonder.world().broadcast(MemorySegment.ofArray(counter), 0);
            System.out.println(
                    "drew ticket " + Handle.fromBytes(yonder, counter).fetchAndAdd(0, 1));
        });
    }
}
