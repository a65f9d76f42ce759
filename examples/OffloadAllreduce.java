import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.Communicator;
import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.Request;
import dev.yonder.Yonder;
import dev.yonder.offload.Domain;
import dev.yonder.offload.Exchange;
import dev.yonder.offload.OffloadService;
import dev.yonder.offload.Worker;
import dev.yonder.offload.plugins.Collectives;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.stream.LongStream;

/**
 * The workers sum one vector from each rank while the ranks count primes, making no Yonder call between submit and wait.
 *
 * <pre>./yonder run -n 3 examples/OffloadAllreduce.java [ELEMENTS]</pre>
 */
public final class OffloadAllreduce {
    public static void main(String[] args) {
        if (args.length > 1 || (args.length == 1 && !args[0].matches("[1-9]\\d{0,8}"))) {
            System.err.println("usage: OffloadAllreduce.java [ELEMENTS], where ELEMENTS is from 1 to 999999999");
            System.exit(2);
        }
        long elements = args.length == 0 ? 1_000_000 : Long.parseLong(args[0]);
        try (Yonder yonder = Yonder.join();
                OffloadService service = OffloadService.connect(yonder);
                Worker worker = service.newWorker().plugins("collectives").start();
                Domain domain = Domain.create(yonder)) {
            Communicator world = yonder.world();
            MemorySegment values = domain.setBufferCount(2).allocateBuffer(elements * Long.BYTES);
            MemorySegment sums = domain.allocateBuffer(elements * Long.BYTES);
            domain.setWorkers(Map.of((long) world.rank(), worker))
                    .setExchange(Exchange.over(world))
                    .start();
            for (long i = 0; i < elements; i++) {
                values.setAtIndex(JAVA_LONG, i, (world.rank() + 1) * (i + 1));
            }

            Request<Void> sum = Collectives.of(domain).allreduceAsync(values, sums, DataType.INT64, ReduceOp.SUM);
            long primes = countPrimes(1_000_000);
            sum.await();

            long ranksSum = world.size() * (world.size() + 1L) / 2;
            long right = LongStream.range(0, elements)
                    .filter(i -> sums.getAtIndex(JAVA_LONG, i) == ranksSum * (i + 1))
                    .count();
            System.out.printf(
                    "rank %d: %d of %d sums are right, the last is %d; counted %d primes meanwhile%n",
                    world.rank(), right, elements, sums.getAtIndex(JAVA_LONG, elements - 1), primes);
        }
    }

    private static long countPrimes(int below) {
        long count = 0;
        for (int candidate = 2; candidate < below; candidate++) {
            int divisor = 2;
            while (divisor * divisor <= candidate && candidate % divisor != 0) {
                divisor++;
            }
            count += divisor * divisor > candidate ? 1 : 0;
        }
        return count;
    }
}
