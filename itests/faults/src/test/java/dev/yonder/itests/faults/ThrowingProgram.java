package dev.yonder.itests.faults;

import dev.yonder.Communicator;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.window.Window;

/** A plain program of three ranks. Rank 1 throws while the others wait for it, and they print how their wait ended. */
public final class ThrowingProgram {
    static final String MESSAGE = "the program's own mistake";

    enum Wait {
        IN_A_BARRIER_WITH_NO_WINDOW,
        IN_A_FENCE_OF_ANOTHER_WINDOW,
        IN_A_SUBCOMMUNICATOR,
        IN_START,
        IN_AN_EXPOSURE,
        FOR_A_NOTIFICATION
    }

    private ThrowingProgram() {}

    public static void main(String[] arguments) {
        Wait wait = Wait.valueOf(arguments[0]);
        try (Yonder yonder = Yonder.join()) {
            Communicator world = yonder.world();
            if (wait == Wait.IN_A_BARRIER_WITH_NO_WINDOW) {
                throwOrWait(world, world::barrier);
                return;
            }
            // Rank 2 is outside the pair, and waits for rank 0, which waits for rank 1.
            Communicator pair = world.split(world.rank() / 2, 0);
            try (Window first = Window.allocate(world, 8);
                    Window _ = Window.allocate(world, 8)) {
                throwOrWait(world, () -> {
                    switch (wait) {
                        case IN_A_FENCE_OF_ANOTHER_WINDOW -> first.fence();
                        case IN_A_SUBCOMMUNICATOR -> pair.barrier();
                        case IN_START -> first.start(world.group(1)).close();
                        case IN_AN_EXPOSURE -> first.post(world.group(1)).close();
                        default -> first.awaitNotification(1);
                    }
                    world.barrier();
                });
            }
        }
    }

    private static void throwOrWait(Communicator world, Runnable wait) {
        if (world.rank() == 1) {
            throw new IllegalStateException(MESSAGE);
        }
        try {
            wait.run();
        } catch (YonderException e) {
            System.out.println(world.rank() + " " + e.code());
            throw e;
        }
    }
}
