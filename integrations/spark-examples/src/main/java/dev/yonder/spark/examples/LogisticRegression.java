package dev.yonder.spark.examples;

import dev.yonder.ReduceOp;
import dev.yonder.spark.YonderSpark;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import scala.Tuple2;

/**
 * Trains a logistic regression by gradient descent in one Yonder stage, and then with one Spark job for each iteration. It compares the
 * times and the models.
 *
 * <p>Arguments: {@code [PARTITIONS [ITERATIONS [ROUNDS]]]}. The application needs a core for each partition.
 */
public final class LogisticRegression {
    private static final int FEATURES = 10_000;
    private static final int ROWS = 10_000;
    private static final int FEATURES_IN_A_ROW = 20;
    private static final double STEP = 20;

    /** The sums are grouped differently, so the models may differ by rounding. */
    private static final double TOLERANCE = 1e-9;

    private LogisticRegression() {}

    private static final class Row implements Serializable {
        private static final long serialVersionUID = 1;

        private final int[] features;
        private final double[] values;
        private final double label;

        /** The label follows a hidden model, whose weights are 1 for even features and -1 for odd ones. */
        Row(int seed) {
            SplittableRandom random = new SplittableRandom(seed);
            features = random.ints(FEATURES_IN_A_ROW, 0, FEATURES).toArray();
            values = random.doubles(FEATURES_IN_A_ROW, -1, 1).toArray();
            double margin = 0;
            for (int i = 0; i < features.length; i++) {
                margin += features[i] % 2 == 0 ? values[i] : -values[i];
            }
            label = margin > 0 ? 1 : 0;
        }

        /** Returns the model's probability, less the label. */
        double error(double[] weights) {
            double margin = 0;
            for (int i = 0; i < features.length; i++) {
                margin += weights[features[i]] * values[i];
            }
            return 1 / (1 + Math.exp(-margin)) - label;
        }

        double[] addGradient(double[] weights, double[] gradient) {
            double error = error(weights);
            for (int i = 0; i < features.length; i++) {
                gradient[features[i]] += error * values[i];
            }
            return gradient;
        }
    }

    /** A model, and the seconds that its iterations took. */
    @SuppressWarnings("ArrayRecordComponent") // It is never compared.
    private record Trained(double[] weights, double loopSeconds) {}

    private static Trained withAllreduce(JavaRDD<Row> rows, int iterations) {
        List<Tuple2<double[], Double>> ranks = YonderSpark.run(rows, (yonder, partition) -> {
            List<Row> mine = new ArrayList<>();
            partition.forEachRemaining(mine::add);
            long startNs = System.nanoTime();
            double[] weights = new double[FEATURES];
            for (int iteration = 0; iteration < iterations; iteration++) {
                double[] gradient = new double[FEATURES];
                for (Row row : mine) {
                    row.addGradient(weights, gradient);
                }
                yonder.world().allreduce(gradient, ReduceOp.SUM);
                descend(weights, gradient);
            }
            return new Tuple2<>(weights, secondsSince(startNs));
        });
        return new Trained(ranks.getFirst()._1(), ranks.getFirst()._2());
    }

    private static Trained withTreeAggregate(JavaSparkContext spark, JavaRDD<Row> rows, int iterations) {
        long startNs = System.nanoTime();
        double[] weights = new double[FEATURES];
        for (int iteration = 0; iteration < iterations; iteration++) {
            Broadcast<double[]> current = spark.broadcast(weights.clone());
            double[] gradient = rows.treeAggregate(
                    new double[FEATURES], (sum, row) -> row.addGradient(current.value(), sum), (sum, more) -> {
                        for (int i = 0; i < FEATURES; i++) {
                            sum[i] += more[i];
                        }
                        return sum;
                    });
            current.destroy();
            descend(weights, gradient);
        }
        return new Trained(weights, secondsSince(startNs));
    }

    private static void descend(double[] weights, double[] gradient) {
        for (int i = 0; i < FEATURES; i++) {
            weights[i] -= STEP / ROWS * gradient[i];
        }
    }

    private static double secondsSince(long startNs) {
        return (System.nanoTime() - startNs) / 1e9;
    }

    public static void main(String[] arguments) {
        int partitions = Arguments.positive(arguments, 0, "PARTITIONS", 2);
        int iterations = Arguments.positive(arguments, 1, "ITERATIONS", 100);
        int rounds = Arguments.positive(arguments, 2, "ROUNDS", 1);
        try (JavaSparkContext spark = new JavaSparkContext(new SparkConf().setAppName("LogisticRegression"))) {
            JavaRDD<Row> rows = spark.parallelize(
                            IntStream.range(0, ROWS).boxed().toList(), partitions)
                    .map(Row::new)
                    .cache();
            long _ = rows.count();
            for (int round = 0; round < rounds; round++) {
                compare(spark, rows, iterations);
            }
        }
    }

    private static void compare(JavaSparkContext spark, JavaRDD<Row> rows, int iterations) {
        long startNs = System.nanoTime();
        Trained yonder = withAllreduce(rows, iterations);
        double stageSeconds = secondsSince(startNs);
        Trained stock = withTreeAggregate(spark, rows, iterations);

        double[] weights = yonder.weights;
        double difference = IntStream.range(0, FEATURES)
                .mapToDouble(i -> Math.abs(weights[i] - stock.weights[i]))
                .max()
                .orElseThrow();
        if (!(difference <= TOLERANCE)) {
            throw new IllegalStateException("the models differ by " + difference);
        }
        long right = rows.filter(row -> Math.abs(row.error(weights)) < 0.5).count();
        System.out.printf(
                Locale.ROOT,
                """
                allreduce      %7.2f ms an iteration, %6.2f s in all, of which %.2f s to start, join and leave
                treeAggregate  %7.2f ms an iteration, %6.2f s in all
                ratio          %7.3f                  %6.3f
                the models differ by %.1e, and are right for %d of %d rows
                """,
                yonder.loopSeconds * 1e3 / iterations,
                stageSeconds,
                stageSeconds - yonder.loopSeconds,
                stock.loopSeconds * 1e3 / iterations,
                stock.loopSeconds,
                yonder.loopSeconds / stock.loopSeconds,
                stageSeconds / stock.loopSeconds,
                difference,
                right,
                ROWS);
    }
}
