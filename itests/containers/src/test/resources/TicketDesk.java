import dev.yonder.Communicator;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.window.Epoch;
import dev.yonder.window.LockType;
import dev.yonder.window.Window;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;

/**
 * Rank 0. Reads {@code open NAME} and {@code close NAME}, and serves a counter for each name in between. {@code watch NAME} takes
 * tickets of that window until that fails. {@code stall} meets the bundle Waiter, and {@code meet} tries to go on with it.
 */
public final class TicketDesk {
    private static final Map<String, Window> WINDOWS = new HashMap<>();
    private static final List<Communicator> COMMUNICATORS = new ArrayList<>();

    public static void main(String[] arguments) {
        try (Yonder yonder = Yonder.join()) {
            for (String line; (line = IO.readln()) != null; ) {
                try {
                    obey(yonder.world(), line.split(" "));
                } catch (YonderException e) {
                    IO.println(line + " gets " + e.code() + ": " + e.getMessage());
                }
            }
        }
    }

    private static void obey(Communicator world, String[] words) {
        switch (words[0]) {
            case "open" -> WINDOWS.put(words[1], Window.allocate(world, Long.BYTES));
            case "close" -> WINDOWS.remove(words[1]).close();
            case "watch" -> {
                try (Epoch _ = WINDOWS.get(words[1]).lockAll()) {
                    IO.println("watches " + words[1]);
                    while (true) {
                        WINDOWS.get(words[1]).fetchAndAdd(0, 0, 0);
                        LockSupport.parkNanos(5_000_000);
                    }
                }
            }
            case "stall" -> {
                COMMUNICATORS.addAll(List.of(world.duplicate(), world.duplicate(), world.duplicate()));
                Window.allocate(world, Long.BYTES).lock(LockType.EXCLUSIVE, 0);
                world.barrier();
            }
            case "meet" -> {
                long[] last = new long[1];
                COMMUNICATORS.getFirst().receive(MemorySegment.ofArray(last), 1, 4);
                IO.println("its last message was " + last[0]);
                world.send(MemorySegment.ofArray(last), 1, 3);
                COMMUNICATORS.getFirst().barrier();
            }
            default -> throw new IllegalArgumentException(words[0]);
        }
    }
}
