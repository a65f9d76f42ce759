import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;

import dev.yonder.Communicator;
import dev.yonder.Yonder;
import dev.yonder.window.Epoch;
import dev.yonder.window.LockType;
import dev.yonder.window.Window;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Locale;

/**
 * Heat spreads over a square plate. Each rank computes a band of rows, and before each step puts the band's first and
 * last row into its neighbours' halos. Rank 0 then checks every cell against the same plate computed by one rank.
 *
 * <pre>./yonder run -n 4 examples/Stencil.java [SIDE [STEPS]]</pre>
 */
public final class Stencil {
    public static void main(String[] args) {
        if (args.length > 2 || !Arrays.stream(args).allMatch(arg -> arg.matches("[1-9]\\d{0,3}"))) {
            System.err.println("usage: Stencil.java [SIDE [STEPS]], each from 1 to 9999");
            System.exit(2);
        }
        int side = args.length > 0 ? Integer.parseInt(args[0]) : 128;
        int steps = args.length > 1 ? Integer.parseInt(args[1]) : 100;
        try (Yonder yonder = Yonder.join()) {
            Communicator world = yonder.world();
            double[] plate = computeTogether(world, side, steps);
            if (world.rank() == 0) {
                int wrong = Arrays.mismatch(plate, computeAlone(side, steps));
                if (wrong >= 0) {
                    throw new IllegalStateException("cell " + wrong + " differs from the one-rank result");
                }
                System.out.printf(
                        Locale.ROOT,
                        "%d x %d cells after %d steps hold %.6f heat, equal to the one-rank result%n",
                        side,
                        side,
                        steps,
                        Arrays.stream(plate).sum());
            }
        }
    }

    /** Returns the whole plate on rank 0, and no cells elsewhere. */
    static double[] computeTogether(Communicator world, int side, int steps) {
        int rank = world.rank();
        int rowsEach = Math.ceilDiv(side, world.size());
        int firstRow = Math.min(side, rank * rowsEach);
        Band band = new Band(side, firstRow, Math.min(rowsEach, side - firstRow)); // The last ranks may have no rows.
        long rowBytes = (long) side * Double.BYTES;

        try (Window halos = Window.allocate(world, 2 * rowBytes)) { // The row above the band, then the row below it.
            for (int step = 0; step < steps; step++) {
                halos.fence(); // The neighbours have read their old halos.
                if (band.rows > 0 && firstRow > 0) {
                    halos.put(band.rows(1, 1), rank - 1, rowBytes);
                }
                if (firstRow + band.rows < side) {
                    halos.put(band.rows(band.rows, 1), rank + 1, 0);
                }
                halos.fence(); // The new ones have arrived.
                band.rows(0, 1).copyFrom(halos.memory().asSlice(0, rowBytes));
                band.rows(band.rows + 1, 1).copyFrom(halos.memory().asSlice(rowBytes));
                band.step();
            }
        }
        try (Window plate = Window.allocate(world, rank == 0 ? side * rowBytes : 0)) {
            try (Epoch _ = plate.lock(LockType.SHARED, 0)) {
                plate.put(band.rows(1, band.rows), 0, firstRow * rowBytes);
            }
            world.barrier();
            plate.sync();
            return plate.memory().toArray(JAVA_DOUBLE);
        }
    }

    static double[] computeAlone(int side, int steps) {
        Band band = new Band(side, 0, side);
        for (int step = 0; step < steps; step++) {
            band.step();
        }
        return band.rows(1, side).toArray(JAVA_DOUBLE);
    }

    /** Rows 1 to {@code rows} are the band's own, between two halo rows. Beyond the plate's edge, heat is 0. */
    static final class Band {
        final int side;
        final int rows;
        double[] cells;
        double[] next;

        Band(int side, int firstRow, int rows) {
            this.side = side;
            this.rows = rows;
            cells = new double[(rows + 2) * side];
            next = new double[cells.length];
            for (int i = 0; i < rows * side; i++) {
                cells[side + i] = (firstRow * side + i) % 101;
            }
        }

        MemorySegment rows(int first, int count) {
            long rowBytes = (long) side * Double.BYTES;
            return MemorySegment.ofArray(cells).asSlice(first * rowBytes, count * rowBytes);
        }

        /** Gives each cell the mean of its four neighbours. */
        void step() {
            for (int i = side; i < (rows + 1) * side; i++) {
                double left = i % side == 0 ? 0 : cells[i - 1];
                double right = i % side == side - 1 ? 0 : cells[i + 1];
                next[i] = (left + right + cells[i - side] + cells[i + side]) / 4;
            }
            double[] old = cells;
            cells = next;
            next = old;
        }
    }
}
