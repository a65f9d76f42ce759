import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;

import dev.yonder.Communicator;
import dev.yonder.ReduceOp;
import dev.yonder.Yonder;
import dev.yonder.window.Window;
import java.lang.foreign.MemorySegment;
import java.util.Locale;

/**
 * Solves Poisson's equation on a square grid by conjugate gradients, for one right-hand side after another. Each rank has
 * a band of rows. A step exchanges the bands' edges under a fence, and takes two sums over all ranks. Each right-hand side
 * is made from a known solution, which checks the result.
 *
 * <pre>./yonder run -n 4 examples/ConjugateGradients.java [SIDE [SYSTEMS]]</pre>
 */
public final class ConjugateGradients {
    private final Communicator world;
    /** The row above the band, then the row below it. */
    private final Window halos;

    private final int side;
    private final int firstRow;
    private final int rows;
    /** A vector has a frame of zeros and halos round the band, so a row has two more cells than the grid's. */
    private final int width;

    private final int end;
    private final double[] known;
    private final double[] solution;
    private final double[] residual;
    private final double[] direction;
    private final double[] product;

    public static void main(String[] args) {
        if (!String.join(" ", args).matches("([1-9]\\d{0,3}( [1-9]\\d{0,8})?)?")) {
            System.err.println("usage: ConjugateGradients.java [SIDE [SYSTEMS]], with a side from 1 to 9999");
            System.exit(2);
        }
        int side = args.length > 0 ? Integer.parseInt(args[0]) : 64;
        int systems = args.length > 1 ? Integer.parseInt(args[1]) : 10;
        try (Yonder yonder = Yonder.join()) {
            long start = System.nanoTime();
            Communicator world = yonder.world();
            long sum = 0;
            try (Window halos = Window.allocate(world, 2L * (side + 2) * Double.BYTES)) {
                ConjugateGradients solver = new ConjugateGradients(world, halos, side);
                halos.fence();
                for (int system = 0; system < systems; system++) {
                    solver.pose(system);
                    solver.solve();
                    sum += solver.check();
                }
            }
            long checksum = world.allreduce(sum, ReduceOp.SUM);
            double millis = (System.nanoTime() - start) / 1e6;
            if (world.rank() == 0) {
                System.out.printf(
                        Locale.ROOT,
                        "solved %d systems of %d unknowns: checksum %016x in %.3f ms%n",
                        systems,
                        side * side,
                        checksum,
                        millis);
            }
        }
    }

    ConjugateGradients(Communicator world, Window halos, int side) {
        int rowsEach = Math.ceilDiv(side, world.size());
        this.world = world;
        this.halos = halos;
        this.side = side;
        firstRow = Math.min(side, world.rank() * rowsEach);
        rows = Math.min(rowsEach, side - firstRow); // The last ranks may have none.
        width = side + 2;
        end = (rows + 1) * width;
        known = new double[end + width];
        solution = new double[known.length];
        residual = new double[known.length];
        direction = new double[known.length];
        product = new double[known.length];
    }

    /** Chooses a solution, and starts from a guess of 0, whose residual is the right-hand side. */
    void pose(long system) {
        for (int row = 1; row <= rows; row++) {
            for (int column = 1; column <= side; column++) {
                known[row * width + column] = 1 + (system + 37L * (firstRow + row) * column) % 101;
            }
        }
        multiply(known);
        for (int i = width; i < end; i++) {
            solution[i] = 0;
            residual[i] = product[i];
            direction[i] = product[i];
        }
    }

    void solve() {
        double squares = dot(residual, residual);
        double enough = squares * 1e-24;
        while (squares > enough) {
            multiply(direction);
            advance(squares / dot(direction, product));
            double before = squares;
            squares = dot(residual, residual);
            turn(squares / before);
        }
    }

    /** Sets the product. A sum over all ranks lies between two calls, so no put can reach a halo that is being read. */
    private void multiply(double[] vector) {
        MemorySegment cells = MemorySegment.ofArray(vector);
        long rowBytes = (long) width * Double.BYTES;
        if (rows > 0 && firstRow > 0) {
            halos.put(cells.asSlice(rowBytes, rowBytes), world.rank() - 1, rowBytes);
        }
        if (firstRow + rows < side) {
            halos.put(cells.asSlice(rows * rowBytes, rowBytes), world.rank() + 1, 0);
        }
        halos.fence();
        MemorySegment arrived = halos.memory();
        MemorySegment.copy(arrived, JAVA_DOUBLE, 0, vector, 0, width);
        MemorySegment.copy(arrived, JAVA_DOUBLE, rowBytes, vector, end, width);
        applyLaplacian(vector);
    }

    private void applyLaplacian(double[] vector) {
        for (int left = width; left < end; left += width) {
            for (int i = left + 1; i <= left + side; i++) {
                product[i] = 4 * vector[i] - (vector[i - 1] + vector[i + 1] + vector[i - width] + vector[i + width]);
            }
        }
    }

    private double dot(double[] one, double[] other) {
        double sum = 0;
        for (int i = width; i < end; i++) {
            sum += one[i] * other[i];
        }
        return world.allreduce(sum, ReduceOp.SUM);
    }

    private void advance(double length) {
        for (int i = width; i < end; i++) {
            solution[i] += length * direction[i];
            residual[i] -= length * product[i];
        }
    }

    private void turn(double weight) {
        for (int i = width; i < end; i++) {
            direction[i] = residual[i] + weight * direction[i];
        }
    }

    /** Returns the sum of the solution's bits. */
    long check() {
        long sum = 0;
        for (int i = width; i < end; i++) {
            if (!(Math.abs(solution[i] - known[i]) < 1e-4)) {
                throw new IllegalStateException("found " + solution[i] + " in place of " + known[i]);
            }
            sum += Double.doubleToLongBits(solution[i]);
        }
        return sum;
    }
}
