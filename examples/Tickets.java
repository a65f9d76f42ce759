import dev.yonder.Yonder;
import dev.yonder.window.Epoch;
import dev.yonder.window.Window;

/**
 * Every rank draws tickets from one counter in rank 0's memory, and no two get the same.
 *
 * <pre>./yonder run -n 4 examples/Tickets.java [COUNT]</pre>
 */
public final class Tickets {
    public static void main(String[] args) {
        if (args.length > 1 || (args.length == 1 && !args[0].matches("\\d{1,9}"))) {
            System.err.println("usage: Tickets.java [COUNT], where COUNT is a whole number of up to 9 digits");
            System.exit(2);
        }
        int count = args.length == 0 ? 1 : Integer.parseInt(args[0]);
        try (Yonder yonder = Yonder.join();
                Window tickets = Window.allocate(yonder.world(), Long.BYTES);
                Epoch _ = tickets.lockAll()) {
            for (int i = 0; i < count; i++) {
                System.out.println("ticket " + tickets.fetchAndAdd(0, 0, 1));
            }
        }
    }
}
