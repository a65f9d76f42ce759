import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.Communicator;
import dev.yonder.Yonder;
import dev.yonder.offload.Domain;
import dev.yonder.offload.Exchange;
import dev.yonder.offload.OffloadService;
import dev.yonder.offload.plugins.Rdmo;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;

/**
 * Every rank appends its share of a file's lines to one log in rank 0's memory, through the {@code rdmo} plugin of rank 0's
 * worker. Rank 0 then writes the log out: each line once and whole, in the order of arrival. A last line without an end gets
 * one.
 *
 * <pre>./yonder run -n 4 examples/OffloadLog.java SRC DST [LINES-A-SECOND]</pre>
 *
 * <p>With a pace for each rank, there is time to try {@code ./yonder ctl JOB --worker 1 update plugin-rdmo} meanwhile.
 */
public final class OffloadLog {
    private static final long WORKER = 1;
    private static final byte LINE_END = '\n';

    public static void main(String[] args) throws IOException {
        if (args.length < 2 || args.length > 3 || (args.length == 3 && !args[2].matches("[1-9]\\d{0,8}"))) {
            refuse("usage: OffloadLog.java SRC DST [LINES-A-SECOND]");
        }
        Path source = Path.of(args[0]);
        Path destination = Path.of(args[1]).toAbsolutePath();
        if (!Files.isRegularFile(source) || !Files.isReadable(source)) {
            refuse("cannot read the file " + source);
        }
        if (Files.isDirectory(destination) || !Files.isWritable(destination.resolveSibling("."))) {
            refuse("cannot write the file " + destination);
        }
        long paceNs = args.length == 3 ? 1_000_000_000 / Long.parseLong(args[2]) : 0;
        try (Yonder yonder = Yonder.join();
                OffloadService service = OffloadService.connect(yonder);
                Domain domain = Domain.create(yonder);
                FileChannel file = FileChannel.open(source)) {
            MemorySegment text = file.map(FileChannel.MapMode.READ_ONLY, 0, file.size(), Arena.ofAuto());
            run(yonder.world(), service, domain, text, destination, paceNs);
        }
    }

    private static void run(
            Communicator world,
            OffloadService service,
            Domain domain,
            MemorySegment text,
            Path destination,
            long paceNs)
            throws IOException {
        boolean keeper = world.rank() == 0;
        domain.setBufferCount(2).setExchange(Exchange.over(world));
        MemorySegment cursor = domain.allocateBuffer(keeper ? Long.BYTES : 0);
        MemorySegment memory = domain.allocateBuffer(keeper ? text.byteSize() + 1 : 0);
        if (keeper) {
            domain.setWorkers(Map.of(
                    WORKER, service.newWorker().id(WORKER).plugins("rdmo").start()));
        }
        domain.start();

        Rdmo rdmo = Rdmo.at(domain, WORKER);
        long[] keys = keeper ? new long[] {rdmo.expose(cursor), rdmo.expose(memory)} : new long[2];
        world.broadcast(MemorySegment.ofArray(keys), 0);
        Rdmo.Log log = new Rdmo.Log(keys[0], 0, keys[1]);

        long end = lineFrom(text, shareStart(text, world.rank() + 1, world.size()));
        long dueNs = System.nanoTime();
        for (long at = lineFrom(text, shareStart(text, world.rank(), world.size())); at < end; ) {
            long next = lineFrom(text, at + 1);
            rdmo.append(log, withEnd(text.asSlice(at, next - at)));
            at = next;
            if (paceNs > 0) {
                dueNs += paceNs;
                LockSupport.parkNanos(dueNs - System.nanoTime());
            }
        }
        rdmo.flush();
        world.barrier();
        if (keeper) {
            write(memory.asSlice(0, cursor.get(JAVA_LONG, 0)), destination);
        }
    }

    private static long shareStart(MemorySegment text, int rank, int ranks) {
        return Math.min(text.byteSize(), Math.ceilDiv(text.byteSize(), ranks) * rank);
    }

    /** Returns the start of the first line at or after an offset. */
    private static long lineFrom(MemorySegment text, long offset) {
        long at = offset;
        while (at > 0 && at < text.byteSize() && text.get(JAVA_BYTE, at - 1) != LINE_END) {
            at++;
        }
        return at;
    }

    private static MemorySegment withEnd(MemorySegment line) {
        if (line.get(JAVA_BYTE, line.byteSize() - 1) == LINE_END || line.byteSize() > Rdmo.MAX_BYTES) {
            return line;
        }
        return MemorySegment.ofArray(new byte[(int) line.byteSize() + 1])
                .fill(LINE_END)
                .copyFrom(line);
    }

    private static void write(MemorySegment log, Path destination) throws IOException {
        long step = 1 << 20;
        try (OutputStream out = Files.newOutputStream(destination)) {
            for (long at = 0; at < log.byteSize(); at += step) {
                out.write(log.asSlice(at, Math.min(step, log.byteSize() - at)).toArray(JAVA_BYTE));
            }
        }
    }

    private static void refuse(String problem) {
        System.err.println(problem);
        System.exit(2);
    }
}
