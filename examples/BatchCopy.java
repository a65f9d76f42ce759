import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.TRUNCATE_EXISTING;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.storage.Batch;
import dev.yonder.storage.Entries;
import dev.yonder.storage.Event;
import dev.yonder.storage.Status;
import dev.yonder.storage.StorageBuffer;
import dev.yonder.storage.StorageFile;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/**
 * Copies a file with one batch. Each slot of a registered buffer reads a piece, writes it, and takes the next.
 *
 * <pre>./yonder run -n 1 examples/BatchCopy.java SRC DST</pre>
 *
 * <p>Either may be a pipe or a device, and DST may be a folder to copy into. The backend can be swapped meanwhile, as by
 * {@code ./yonder ctl JOB stop storage-uring}.
 */
public final class BatchCopy {
    private static final long PIECE = 1 << 20;
    private static final int SLOTS = 16;

    public static void main(String[] args) {
        if (args.length != 2) {
            System.err.println("usage: BatchCopy SRC DST");
            System.exit(2);
        }
        Path source = Path.of(args[0]);
        Path named = Path.of(args[1]);
        Path target =
                Files.isDirectory(named) && source.getFileName() != null ? named.resolve(source.getFileName()) : named;
        try (Yonder yonder = Yonder.join()) {
            if (yonder.world().rank() == 0) {
                copy(yonder, source, target);
            }
        } catch (IOException | YonderException e) {
            System.err.println("BatchCopy: " + e.getMessage());
            System.exit(1);
        }
    }

    static void copy(Yonder yonder, Path source, Path target) throws IOException {
        try (StorageFile in = StorageFile.open(yonder, source)) {
            if (Files.exists(target) && Files.isSameFile(source, target)) {
                throw new IOException(source + " and " + target + " are the same file");
            }
            // A pipe, or a file that is made up as it is read, must be taken in order.
            int slots = in.byteSize() > 0 && (Files.isRegularFile(target) || !Files.exists(target)) ? SLOTS : 1;
            try (StorageFile out = StorageFile.open(yonder, target, WRITE, CREATE, TRUNCATE_EXISTING);
                    StorageBuffer buffer = StorageBuffer.allocate(yonder, slots * PIECE);
                    Batch batch = Batch.create(yonder, slots)) {
                long copied = pump(in, out, buffer, batch);
                // A complete write may still be in the page cache, and fail on its way to the device.
                out.force();
                System.err.println("copied " + copied + (copied == 1 ? " byte on " : " bytes on ")
                        + batch.backend().orElse("a backend that has gone"));
            }
        }
    }

    /** Reads on until a read comes back short, since a file's stated size may be wrong. An entry's cookie is its slot. */
    static long pump(StorageFile in, StorageFile out, StorageBuffer buffer, Batch batch) throws IOException {
        int slots = batch.capacity();
        long[] offsets = new long[slots];
        boolean[] reading = new boolean[slots];
        Entries entries = Entries.create();
        long next = 0;
        for (int slot = 0; slot < slots; slot++, next += PIECE) {
            offsets[slot] = next;
            reading[slot] = true;
            entries.read(in, next, buffer, slot * PIECE, PIECE, slot);
        }
        long copied = 0;
        boolean atEnd = false;
        try (ProgressBar bar = new ProgressBar(in.byteSize())) {
            for (batch.submit(entries); batch.outstanding() > 0; batch.submit(entries)) {
                entries.clear();
                for (Event event : batch.awaitEvents(1, slots, ProgressBar.PERIOD)) {
                    int slot = (int) event.cookie();
                    if (event.status() != Status.COMPLETE) {
                        // Otherwise the close would finish the other slots.
                        batch.cancel();
                        throw new IOException(event.reason());
                    } else if (reading[slot]) {
                        atEnd |= event.bytes() < PIECE;
                        entries.write(out, offsets[slot], buffer, slot * PIECE, event.bytes(), slot);
                    } else {
                        copied += event.bytes();
                        if (!atEnd) {
                            offsets[slot] = next;
                            entries.read(in, next, buffer, slot * PIECE, PIECE, slot);
                            next += PIECE;
                        }
                    }
                    reading[slot] = !reading[slot];
                }
                bar.show(copied);
            }
        }
        return copied;
    }

    /** One line that is drawn over and over on a terminal, and nowhere else. */
    static final class ProgressBar implements AutoCloseable {
        static final Duration PERIOD = Duration.ofMillis(100);
        static final int WIDTH = 40;

        final PrintStream terminal = new PrintStream(findTerminal());
        final long total;
        long done;
        long drawnNs = System.nanoTime() - PERIOD.toNanos();

        ProgressBar(long total) {
            this.total = total;
        }

        /** Under {@code yonder run} a rank's standard error is a pipe, so the launcher's is tried too. */
        static OutputStream findTerminal() {
            long parent =
                    ProcessHandle.current().parent().map(ProcessHandle::pid).orElse(0L);
            try {
                for (String process : List.of("self", Long.toString(parent))) {
                    Path errors = Files.readSymbolicLink(Path.of("/proc", process, "fd/2"));
                    if (errors.toString().matches("/dev/(pts/|tty).*")) {
                        return Files.newOutputStream(errors, WRITE);
                    } else if (!errors.toString().startsWith("pipe:")) {
                        break;
                    }
                }
            } catch (IOException _) {
                // The copy needs no bar.
            }
            return OutputStream.nullOutputStream();
        }

        void show(long bytes) {
            done = bytes;
            if (System.nanoTime() - drawnNs >= PERIOD.toNanos()) {
                draw();
            }
        }

        void draw() {
            drawnNs = System.nanoTime();
            int percent = total == 0 ? 0 : (int) Math.min(100, 100.0 * done / total);
            int filled = percent * WIDTH / 100;
            String bar = "[%s%s] %3d%% ".formatted("#".repeat(filled), " ".repeat(WIDTH - filled), percent);
            terminal.print("\r%s%.1f MiB".formatted(total == 0 ? "" : bar, done / 1048576.0));
            terminal.flush();
        }

        @Override
        public void close() {
            draw();
            terminal.println();
            terminal.close();
        }
    }
}
