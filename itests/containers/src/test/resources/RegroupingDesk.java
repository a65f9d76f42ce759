import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.handle.Registration;
import java.lang.foreign.MemorySegment;
import java.time.Duration;

/** Rank 0. Gives rank 1 a counter's handle, and takes a new rank 1 whenever that fails. */
public final class RegroupingDesk {
    public static void main(String[] arguments) {
        try (Yonder yonder = Yonder.join()) {
            Registration counter = Registration.allocate(yonder, Long.BYTES);
            while (true) {
                try {
                    yonder.world().broadcast(MemorySegment.ofArray(counter.handle().toBytes()), 0);
                    yonder.world().barrier();
                } catch (YonderException e) {
                    IO.println("regroups after " + counter.handle().fetchAndAdd(0, 0) + " tickets");
                    yonder.regroup(2, Duration.ofMinutes(3));
                }
            }
        }
    }
}
