import dev.yonder.Communicator;
import dev.yonder.ReduceOp;
import dev.yonder.Yonder;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;

/**
 * The CG kernel of the NAS Parallel Benchmarks. It estimates an eigenvalue, zeta, of a random sparse matrix by inverse
 * iteration, and solves each system by 25 steps of conjugate gradients. Each rank has a band of the matrix's rows, and
 * gathers the whole vector for each product. The result must be the published one, to 1e-10.
 *
 * <pre>./yonder run -n 4 examples/NasCg.java [S|W|A]...</pre>
 */
public final class NasCg {
    private static final int ITERATIONS = 15;
    private static final int SOLVER_STEPS = 25;
    private static final double SMALLEST_EIGENVALUE = 0.1;

    /** The benchmark's classes. */
    enum Problem {
        S(1400, 7, 10, 8.5971775078648),
        W(7000, 8, 12, 10.362595087124),
        A(14000, 11, 20, 17.130235054029);

        final int order;
        final int nonzeros;
        final double shift;
        final double zeta;

        Problem(int order, int nonzeros, double shift, double zeta) {
            this.order = order;
            this.nonzeros = nonzeros;
            this.shift = shift;
            this.zeta = zeta;
        }
    }

    private final Communicator world;
    private final Problem problem;
    /** The same on every rank. Rows past the matrix's last are empty, and their elements of a vector stay 0. */
    private final int rows;

    private final int firstRow;
    private final int[][] columns;
    private final double[][] values;
    private final double[] whole;
    private long random = 314_159_265;

    public static void main(String[] args) {
        if (!Arrays.stream(args).allMatch(arg -> arg.matches("[SWA]"))) {
            System.err.println("usage: NasCg.java [S|W|A]...");
            System.exit(2);
        }
        try (Yonder yonder = Yonder.join()) {
            for (String name : args.length == 0 ? List.of("S") : List.of(args)) {
                Problem problem = Problem.valueOf(name);
                double zeta = new NasCg(yonder.world(), problem).estimate();
                if (!(Math.abs(zeta - problem.zeta) <= 1e-10)) {
                    throw new IllegalStateException("zeta is " + zeta + " in place of " + problem.zeta);
                }
                if (yonder.world().rank() == 0) {
                    System.out.printf(Locale.ROOT, "class %s: zeta = %.13f%n", problem, zeta);
                }
            }
        }
    }

    NasCg(Communicator world, Problem problem) {
        this.world = world;
        this.problem = problem;
        rows = Math.ceilDiv(problem.order, world.size());
        firstRow = world.rank() * rows;
        whole = new double[rows * world.size()];
        columns = new int[rows][];
        values = new double[rows][];
        List<Map<Integer, Double>> band = makeBand();
        for (int row = 0; row < rows; row++) {
            columns[row] = band.get(row).keySet().stream().mapToInt(i -> i).toArray();
            values[row] = band.get(row).values().stream().mapToDouble(v -> v).toArray();
        }
    }

    /**
     * The matrix is a sum of the outer products of sparse random vectors, one for each row, with weights that fall
     * geometrically, and a shifted diagonal. Every rank draws all the vectors, and keeps what falls in its own rows.
     */
    private List<Map<Integer, Double>> makeBand() {
        List<Map<Integer, Double>> band = new ArrayList<>();
        for (int row = firstRow; row < firstRow + rows; row++) {
            band.add(new TreeMap<>(row < problem.order ? Map.of(row, SMALLEST_EIGENVALUE - problem.shift) : Map.of()));
        }
        nextRandom(); // The benchmark does not use its first number.
        double fall = Math.pow(SMALLEST_EIGENVALUE, 1.0 / problem.order);
        double weight = 1;
        for (int i = 0; i < problem.order; i++, weight *= fall) {
            Map<Integer, Double> vector = drawVector();
            vector.put(i, 0.5);
            for (Map.Entry<Integer, Double> element : vector.entrySet()) {
                int row = element.getKey() - firstRow;
                if (row >= 0 && row < rows) {
                    double scale = weight * element.getValue();
                    vector.forEach((column, value) -> band.get(row).merge(column, scale * value, Double::sum));
                }
            }
        }
        return band;
    }

    /** Draws a value and then its place, below a power of two, and drops both if the place is outside or taken. */
    private Map<Integer, Double> drawVector() {
        int places = 2 * Integer.highestOneBit(problem.order - 1);
        Map<Integer, Double> vector = new LinkedHashMap<>();
        while (vector.size() < problem.nonzeros) {
            double value = nextRandom();
            int place = (int) (places * nextRandom());
            if (place < problem.order) {
                vector.putIfAbsent(place, value);
            }
        }
        return vector;
    }

    /** The benchmarks' generator multiplies by 5 to the 13th, modulo 2 to the 46th. */
    private double nextRandom() {
        random = (random * 1_220_703_125L) & ((1L << 46) - 1);
        return random * 0x1p-46;
    }

    double estimate() {
        double[] x = new double[rows];
        Arrays.fill(x, 0, Math.clamp(problem.order - firstRow, 0, rows), 1);
        double zeta = 0;
        for (int iteration = 0; iteration < ITERATIONS; iteration++) {
            double[] z = solve(x);
            zeta = problem.shift + 1 / dot(x, z);
            double norm = Math.sqrt(dot(z, z));
            for (int i = 0; i < rows; i++) {
                x[i] = z[i] / norm;
            }
        }
        return zeta;
    }

    private double[] solve(double[] rightSide) {
        double[] solution = new double[rows];
        double[] residual = rightSide.clone();
        double[] direction = rightSide.clone();
        double[] product = new double[rows];
        double squares = dot(residual, residual);
        for (int step = 0; step < SOLVER_STEPS; step++) {
            multiply(direction, product);
            double length = squares / dot(direction, product);
            for (int i = 0; i < rows; i++) {
                solution[i] += length * direction[i];
                residual[i] -= length * product[i];
            }
            double before = squares;
            squares = dot(residual, residual);
            for (int i = 0; i < rows; i++) {
                direction[i] = residual[i] + squares / before * direction[i];
            }
        }
        return solution;
    }

    private void multiply(double[] vector, double[] product) {
        world.allgather(MemorySegment.ofArray(vector), MemorySegment.ofArray(whole));
        for (int row = 0; row < rows; row++) {
            double sum = 0;
            for (int i = 0; i < columns[row].length; i++) {
                sum += values[row][i] * whole[columns[row][i]];
            }
            product[row] = sum;
        }
    }

    private double dot(double[] one, double[] other) {
        double sum = 0;
        for (int i = 0; i < rows; i++) {
            sum += one[i] * other[i];
        }
        return world.allreduce(sum, ReduceOp.SUM);
    }
}
