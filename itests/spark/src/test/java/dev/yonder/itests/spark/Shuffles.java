package dev.yonder.itests.spark;

import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.zip.CRC32C;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaPairRDD;
import scala.Tuple2;

/** Shuffles whose blocks have chosen sizes. */
final class Shuffles {
    private static final int RECORD_BYTES = 20_000;

    private Shuffles() {}

    /** Gives the bytes of a block. */
    interface Sizes extends Serializable {
        int of(int map, int reducer);
    }

    /** The values are seeded, and do not compress. */
    static JavaPairRDD<Integer, byte[]> of(Cluster cluster, int maps, int reducers, Sizes sizes) {
        return cluster.range(maps, maps)
                .flatMapToPair(map -> {
                    SplittableRandom random = new SplittableRandom(map);
                    return IntStream.range(0, reducers)
                            .boxed()
                            .flatMap(reducer -> IntStream.iterate(
                                            sizes.of(map, reducer), left -> left > 0, left -> left - RECORD_BYTES)
                                    .mapToObj(left -> {
                                        byte[] value = new byte[Math.min(left, RECORD_BYTES)];
                                        random.nextBytes(value);
                                        return new Tuple2<>(reducer, value);
                                    }))
                            .iterator();
                })
                .partitionBy(new HashPartitioner(reducers));
    }

    /** Returns a checksum for each partition, in which the order of records makes no difference. */
    static List<Long> checksums(JavaPairRDD<Integer, byte[]> shuffled) {
        return shuffled.mapPartitions(
                        records -> List.of(checksum(records, Long.MAX_VALUE)).iterator())
                .collect();
    }

    /** As {@link #checksums(JavaPairRDD)}, but each task stops at the gate after its first record. */
    static List<Long> checksums(JavaPairRDD<Integer, byte[]> shuffled, Gate gate) {
        return shuffled.mapPartitions(records -> {
                    long first = checksum(records, 1);
                    gate.pass();
                    return List.of(first + checksum(records, Long.MAX_VALUE)).iterator();
                })
                .collect();
    }

    private static long checksum(Iterator<Tuple2<Integer, byte[]>> records, long count) {
        long sum = 0;
        for (long taken = 0; taken < count && records.hasNext(); taken++) {
            Tuple2<Integer, byte[]> record = records.next();
            CRC32C crc = new CRC32C();
            crc.update(record._2());
            sum += crc.getValue() + record._1() + 1;
        }
        return sum;
    }
}
