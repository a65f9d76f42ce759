import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.Yonder;
import dev.yonder.dpu.CallbackFlag;
import dev.yonder.dpu.Dpu;
import dev.yonder.dpu.DpuCallback;
import dev.yonder.dpu.DpuFifo;
import dev.yonder.dpu.DpuSet;
import dev.yonder.dpu.TransferFlag;
import dev.yonder.dpu.kernel.DpuKernel;
import dev.yonder.dpu.kernel.Tasklet;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Stream;

/**
 * Counts the primes up to a limit by streaming numbers through the FIFOs of 128 running DPUs, while callbacks collect the
 * answers: {@code ./yonder run -n 1 examples/DpuStream.java [LIMIT]}.
 */
public class DpuStream {
    static final long STOP = 0;

    /** Answers each number with 1 if it is prime, and otherwise with 0. */
    static class Primes extends DpuKernel {
        final Fifo numbers = inputFifo("numbers", 8, Long.BYTES);
        // Larger, so that it cannot fill up while the host waits for room in the other.
        final Fifo answers = outputFifo("answers", 16, Long.BYTES);

        Primes() {
            super(1);
        }

        @Override
        public void run(Tasklet tasklet) {
            MemorySegment element = tasklet.allocate(Long.BYTES);
            for (tasklet.take(numbers, element); element.get(JAVA_LONG, 0) != STOP; tasklet.take(numbers, element)) {
                element.set(JAVA_LONG, 0, isPrime(element.get(JAVA_LONG, 0)) ? 1 : 0);
                tasklet.put(answers, element);
            }
        }

        static boolean isPrime(long number) {
            for (long divisor = 2; divisor * divisor <= number; divisor++) {
                if (number % divisor == 0) {
                    return false;
                }
            }
            return number > 1;
        }
    }

    public static void main(String[] args) {
        if (args.length > 1 || (args.length == 1 && !args[0].matches("\\d{1,12}"))) {
            System.err.println("usage: DpuStream [LIMIT], where LIMIT has up to 12 digits");
            System.exit(2);
        }
        long limit = args.length == 0 ? 10_000 : Long.parseLong(args[0]);
        try (Yonder yonder = Yonder.join();
                DpuSet set = DpuSet.allocateRanks(yonder, 2, "backend=soft")) {
            set.load(new Primes());
            DpuFifo numbers = set.linkInputFifo("numbers");
            DpuFifo answers = set.linkOutputFifo("answers");
            numbers.setRetries(60_000, Duration.ofMillis(1));

            List<MemorySegment> inboxes = Stream.generate(() -> MemorySegment.ofArray(new long[answers.capacity()]))
                    .limit(set.dpus().size())
                    .toList();
            set.dpus().forEach(dpu -> dpu.prepare(answers, inboxes.get(dpu.index())));
            LongAdder answered = new LongAdder();
            LongAdder primes = new LongAdder();
            // It holds its rank's queue, so the next push cannot overwrite the inboxes under it.
            DpuCallback collect = (rank, _) -> {
                for (Dpu dpu : rank.dpus()) {
                    for (MemorySegment answer : answers.elements(dpu, inboxes.get(dpu.index()))) {
                        answered.increment();
                        primes.add(answer.get(JAVA_LONG, 0));
                    }
                }
            };

            set.launchAsync();
            for (long next = 1; next <= limit; ) {
                for (int dpu = 0; dpu < inboxes.size() && next <= limit; dpu++) {
                    set.dpus().get(dpu).prepare(numbers, MemorySegment.ofArray(new long[] {next++}));
                }
                set.pushAsync(numbers);
                set.pushAsync(answers, TransferFlag.NO_RESET);
                set.callAsync(collect, CallbackFlag.PARALLEL);
            }
            set.prepare(numbers, MemorySegment.ofArray(new long[] {STOP}));
            set.pushAsync(numbers);
            // Waits for the DPUs to stop, and throws if any job above has failed.
            set.sync();
            set.push(answers);
            set.call(collect);
            System.out.println(primes + " primes among " + answered + " numbers");
        }
    }
}
