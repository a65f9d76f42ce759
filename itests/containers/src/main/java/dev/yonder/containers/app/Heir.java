package dev.yonder.containers.app;

import dev.yonder.Yonder;
import java.lang.foreign.MemorySegment;
import org.osgi.service.component.annotations.Activate;
import org.osgi.service.component.annotations.Component;
import org.osgi.service.component.annotations.Reference;

/** Receives a message that {@link Waiter} was waiting for when it stopped. */
@Component
public final class Heir {
    @Activate
    public Heir(@Reference Yonder yonder) {
        long[] value = new long[1];
        yonder.world().receive(MemorySegment.ofArray(value), 0, 3);
        System.out.println("the heir receives " + value[0]);
    }
}
