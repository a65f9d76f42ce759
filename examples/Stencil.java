import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;

import dev.yonder.Communicator;
import dev.yonder.Group;
import dev.yonder.Pieces;
import dev.yonder.ReduceOp;
import dev.yonder.Yonder;
import dev.yonder.window.Epoch;
import dev.yonder.window.Exposure;
import dev.yonder.window.Window;
import java.lang.foreign.MemorySegment;
import java.util.Locale;

/**
 * A square membrane vibrates. Each rank computes a band of columns, and before each step puts the band's first and last
 * column into its neighbours' halos, as strided pieces under post and start. The wave never fades, so one wrong halo
 * shows at the end, where every cell is checked against the wave's formula.
 *
 * <pre>./yonder run -n 4 examples/Stencil.java [SIDE [STEPS]]</pre>
 */
public final class Stencil {
    private final int side;
    private final int firstColumn;
    private final int columns;
    /** A row holds the band's cells between two halo cells. The first and last row are the frame, which stays at 0. */
    private final int width;

    private double[] cells;
    private double[] earlier;

    public static void main(String[] args) {
        if (!String.join(" ", args).matches("([1-9]\\d{0,3}( [1-9]\\d{0,8})?)?")) {
            System.err.println("usage: Stencil.java [SIDE [STEPS]], with a side from 1 to 9999");
            System.exit(2);
        }
        int side = args.length > 0 ? Integer.parseInt(args[0]) : 128;
        int steps = args.length > 1 ? Integer.parseInt(args[1]) : 100;
        try (Yonder yonder = Yonder.join()) {
            long start = System.nanoTime();
            Communicator world = yonder.world();
            Stencil band = new Stencil(side, world.rank(), world.size());
            band.run(world, steps);
            long checksum = world.allreduce(band.check(steps), ReduceOp.SUM);
            double millis = (System.nanoTime() - start) / 1e6;
            if (world.rank() == 0) {
                System.out.printf(
                        Locale.ROOT,
                        "%d x %d cells follow the wave after %d steps: checksum %016x in %.3f ms%n",
                        side,
                        side,
                        steps,
                        checksum,
                        millis);
            }
        }
    }

    Stencil(int side, int rank, int ranks) {
        int columnsEach = Math.ceilDiv(side, ranks);
        this.side = side;
        firstColumn = Math.min(side, rank * columnsEach);
        columns = Math.min(columnsEach, side - firstColumn); // The last ranks may have none.
        width = columns + 2;
        cells = new double[(side + 2) * width];
        earlier = new double[cells.length];
        for (int row = 1; row <= side; row++) {
            for (int column = 1; column <= columns; column++) {
                cells[row * width + column] = wave(row, column, 0);
                earlier[row * width + column] = wave(row, column, -1);
            }
        }
    }

    void run(Communicator world, int steps) {
        int rank = world.rank();
        boolean hasLeft = columns > 0 && firstColumn > 0;
        boolean hasRight = firstColumn + columns < side;
        Group neighbours = hasLeft && hasRight
                ? world.group(rank - 1, rank + 1)
                : hasLeft ? world.group(rank - 1) : hasRight ? world.group(rank + 1) : world.group();
        Pieces column = Pieces.strided(side, Double.BYTES, (long) width * Double.BYTES, Double.BYTES);
        long columnBytes = column.byteSize();
        double[] halos = new double[2 * side]; // The column to the band's left, then the one to its right.

        try (Window window = Window.allocate(world, 2 * columnBytes)) {
            MemorySegment arrived = window.memory();
            for (int step = 0; step < steps; step++) {
                try (Exposure _ = window.post(neighbours);
                        Epoch _ = window.start(neighbours)) {
                    if (hasLeft) {
                        window.put(topOf(1), column, rank - 1, columnBytes);
                    }
                    if (hasRight) {
                        window.put(topOf(columns), column, rank + 1, 0);
                    }
                }
                MemorySegment.copy(arrived, JAVA_DOUBLE, 0, halos, 0, halos.length);
                step(halos);
            }
        }
    }

    private MemorySegment topOf(int column) {
        return MemorySegment.ofArray(cells).asSlice((long) (width + column) * Double.BYTES);
    }

    /** A cell's next height is half the sum of its four neighbours', less its height one step ago. */
    private void step(double[] halos) {
        double[] now = cells;
        double[] next = earlier;
        for (int row = 1; row <= side; row++) {
            int left = row * width;
            now[left] = halos[row - 1];
            now[left + columns + 1] = halos[side + row - 1];
            for (int i = left + 1; i <= left + columns; i++) {
                next[i] = (now[i - 1] + now[i + 1] + now[i - width] + now[i + width]) * 0.5 - next[i];
            }
        }
        earlier = now;
        cells = next;
    }

    /** Returns the sum of the cells' bits. */
    long check(int steps) {
        long sum = 0;
        for (int row = 1; row <= side; row++) {
            for (int column = 1; column <= columns; column++) {
                double height = cells[row * width + column];
                if (!(Math.abs(height - wave(row, column, steps)) < 1e-5)) {
                    throw new IllegalStateException("row " + row + " of column " + (firstColumn + column) + " is "
                            + height + " in place of " + wave(row, column, steps));
                }
                sum += Double.doubleToLongBits(height);
            }
        }
        return sum;
    }

    /** Returns a standing wave's height, rounded so that it does not depend on the last bit of a sine. */
    private double wave(int row, int column, int step) {
        double angle = Math.PI / (side + 1);
        double frequency = Math.acos((Math.cos(angle) + Math.cos(2 * angle)) / 2);
        double height = Math.sin(angle * row) * Math.sin(2 * angle * (firstColumn + column));
        return Math.rint(height * Math.cos(frequency * step) * 0x1p30) / 0x1p30 + 0.0;
    }
}
