import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.Yonder;
import dev.yonder.dpu.Direction;
import dev.yonder.dpu.Dpu;
import dev.yonder.dpu.DpuSet;
import dev.yonder.dpu.DpuSymbol;
import dev.yonder.dpu.kernel.DpuKernel;
import dev.yonder.dpu.kernel.Tasklet;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/** Adds up the unsigned bytes of a file on 64 DPUs: {@code ./yonder run -n 1 examples/DpuChecksum.java FILE}. */
public class DpuChecksum {
    static final int DPUS = 64;
    /** What one DPU gets in one round. A longer file takes more rounds. */
    static final int MAX_SHARE = 512 << 10;

    /** Each tasklet brings every 16th block from MRAM to WRAM, and adds what it finds to the DPU's running sum. */
    static class Sum extends DpuKernel {
        final DpuSymbol input = mram("input", MAX_SHARE);
        final DpuSymbol length = wram("length", Long.BYTES);
        final DpuSymbol sum = wram("sum", Long.BYTES);
        final Mutex adding = mutex();

        Sum() {
            super(16);
        }

        @Override
        public void run(Tasklet tasklet) {
            long end = tasklet.memory(length).get(JAVA_LONG, 0);
            MemorySegment cache = tasklet.allocate(Tasklet.MAX_DMA);
            long own = 0;
            for (long at = tasklet.id() * cache.byteSize(); at < end; at += tasklet.count() * cache.byteSize()) {
                MemorySegment block = cache.asSlice(0, Math.min(cache.byteSize(), end - at));
                tasklet.read(input, at, block);
                for (long i = 0; i < block.byteSize(); i++) {
                    own += Byte.toUnsignedInt(block.get(JAVA_BYTE, i));
                }
            }
            tasklet.lock(adding);
            MemorySegment total = tasklet.memory(sum);
            total.set(JAVA_LONG, 0, total.get(JAVA_LONG, 0) + own);
            tasklet.unlock(adding);
        }
    }

    public static void main(String[] args) {
        if (args.length != 1) {
            System.err.println("usage: DpuChecksum FILE");
            System.exit(2);
        }
        try (FileChannel file = FileChannel.open(Path.of(args[0]));
                Yonder yonder = Yonder.join();
                Arena arena = yonder.newArena();
                DpuSet set = DpuSet.allocate(yonder, DPUS, "backend=soft")) {
            set.load(new Sum());
            MemorySegment buffer = arena.allocate((long) DPUS * MAX_SHARE, 8);
            for (int count; (count = fill(buffer, file)) > 0; ) {
                addUp(set, buffer, count);
            }
            System.out.println(total(set));
        } catch (IOException e) {
            String reason = e instanceof NoSuchFileException ? "there is no such file" : e.toString();
            System.err.println("cannot read " + args[0] + ": " + reason);
            System.exit(1);
        }
    }

    static int fill(MemorySegment buffer, FileChannel file) throws IOException {
        ByteBuffer bytes = buffer.asByteBuffer();
        for (boolean more = true; more && bytes.hasRemaining(); ) {
            more = file.read(bytes) >= 0;
        }
        return bytes.position();
    }

    static void addUp(DpuSet set, MemorySegment buffer, int count) {
        // MRAM moves in multiples of 8 bytes, and zeros add nothing.
        long share = 8L * Math.ceilDiv(count, 8 * DPUS);
        buffer.asSlice(count, share * DPUS - count).fill((byte) 0);
        for (Dpu dpu : set.dpus()) {
            dpu.prepare(buffer.asSlice(dpu.index() * share, share));
        }
        set.push(Direction.TO_DPU, "input", 0, share);
        set.copyTo("length", 0, MemorySegment.ofArray(new long[] {share}));
        set.launch();
    }

    static long total(DpuSet set) {
        long total = 0;
        long[] sum = new long[1];
        for (Dpu dpu : set.dpus()) {
            dpu.copyFrom("sum", 0, MemorySegment.ofArray(sum));
            total += sum[0];
        }
        return total;
    }
}
