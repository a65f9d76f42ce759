import dev.yonder.Yonder;
import dev.yonder.window.Window;
import java.util.HashMap;
import java.util.Map;

/** Rank 0. Reads {@code open NAME} and {@code close NAME}, and serves a counter for each name in between. */
public final class TicketDesk {
    public static void main(String[] arguments) {
        Map<String, Window> windows = new HashMap<>();
        try (Yonder yonder = Yonder.join()) {
            for (String line; (line = IO.readln()) != null; ) {
                String[] words = line.split(" ");
                if (words[0].equals("open")) {
                    windows.put(words[1], Window.allocate(yonder.world(), Long.BYTES));
                } else {
                    windows.remove(words[1]).close();
                }
            }
        }
    }
}
