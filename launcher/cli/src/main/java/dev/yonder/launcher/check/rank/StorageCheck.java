package dev.yonder.launcher.check.rank;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.yonder.ErrorCode;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.launcher.check.rank.Sample.Piece;
import dev.yonder.storage.Batch;
import dev.yonder.storage.Entries;
import dev.yonder.storage.Event;
import dev.yonder.storage.FileOption;
import dev.yonder.storage.Status;
import dev.yonder.storage.StorageBuffer;
import dev.yonder.storage.StorageFile;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Checks the rank's only storage backend. The JDK reads what the backend wrote and writes what it reads, so a fault in one
 * direction cannot hide one in the other.
 */
final class StorageCheck {
    private static final String GPU_BACKEND = "hipfile";
    private static final int BLOCK = 4096;
    /** Where the sample starts in a buffer, so that an offset in it differs from the one in the file. */
    private static final int SHIFT = 2 * BLOCK;

    private final Yonder yonder;
    private final Path folder;
    private final Sample odd = Sample.ofOddSizes();
    /** Direct writes that are in flight together must be whole blocks. */
    private final Sample aligned =
            new Sample(IntStream.of(1, 3, 17, 255, 256, 256, 257, 513).map(blocks -> blocks * BLOCK), BLOCK);

    private final Batch batch;
    private long lastSeed;

    StorageCheck(Yonder yonder, Path folder) {
        this.yonder = yonder;
        this.folder = folder;
        batch = Batch.create(yonder, odd.pieces.size());
    }

    void run(String backend) throws IOException {
        try (StorageFile probe =
                StorageFile.open(yonder, Files.createFile(folder.resolve("probe")), FileOption.DIRECT)) {
            Say.NOTE.print("on " + fileSystem() + (probe.isDirect() ? ", with" : ", without") + " direct I/O");
        }
        int byteSize = SHIFT + Math.max(odd.byteSize, aligned.byteSize);
        check(StorageBuffer.allocate(yonder, byteSize), "RAM");
        if (backend.equals(GPU_BACKEND)) {
            checkGpus(byteSize);
        }
        batch.close();
    }

    private String fileSystem() {
        try {
            return Files.getFileStore(folder).type();
        } catch (IOException _) {
            // A chroot may not show its own mount.
            return "an unknown file system";
        }
    }

    private void checkGpus(long byteSize) throws IOException {
        for (int gpu = 0; ; gpu++) {
            Say.STEP.print("allocating on GPU " + gpu);
            StorageBuffer buffer;
            try {
                buffer = StorageBuffer.allocateOnGpu(yonder, gpu, byteSize);
            } catch (YonderException e) {
                if (gpu == 0 && e.code() == ErrorCode.UNSUPPORTED) {
                    Say.NOTE.print("no GPU was checked: " + e.getMessage());
                } else if (gpu == 0 || e.code() != ErrorCode.INVALID_ARGUMENT) {
                    throw e;
                }
                return;
            }
            check(buffer, "GPU " + gpu);
        }
    }

    /** Closes the buffer. Each memory has its own file, so that a backend's warning about a file names the memory. */
    private void check(StorageBuffer buffer, String memory) throws IOException {
        Path path = Files.createFile(folder.resolve(memory.replace(' ', '-')));
        StorageFile cached = StorageFile.open(yonder, path, READ, WRITE);
        transfer(cached, buffer, odd, "cached", memory);
        cached.close();

        StorageFile direct = StorageFile.open(yonder, path, READ, WRITE, FileOption.DIRECT);
        transfer(direct, buffer, aligned, "direct", memory);
        long bytes = aligned.pieces.stream().mapToLong(Piece::length).sum();
        Rates.bandwidth("write from " + memory, bytes, () -> move(true, direct, buffer, aligned.pieces));
        Rates.bandwidth("read into " + memory, bytes, () -> move(false, direct, buffer, aligned.pieces));
        Rates.latency("4 KiB into " + memory, () -> direct.read(0, buffer, 0, BLOCK));
        direct.close();
        buffer.close();
        Files.delete(path);
    }

    private void transfer(StorageFile file, StorageBuffer buffer, Sample sample, String how, String memory)
            throws IOException {
        Say.STEP.print(how + " writes from " + memory);
        long inBuffer = ++lastSeed;
        long inFile = ++lastSeed;
        fill(file, buffer, sample, inBuffer, inFile);
        move(true, file, buffer, sample.pieces);
        file.force();
        sample.verify(
                "the file", MemorySegment.ofArray(Files.readAllBytes(file.path())), sample.noise(inBuffer, inFile));

        Say.STEP.print(how + " reads into " + memory);
        inBuffer = ++lastSeed;
        inFile = ++lastSeed;
        fill(file, buffer, sample, inBuffer, inFile);
        move(false, file, buffer, sample.pieces);
        MemorySegment read = MemorySegment.ofArray(new byte[sample.byteSize]);
        buffer.copyTo(read, SHIFT);
        sample.verify("the buffer", read, sample.noise(inFile, inBuffer));
    }

    private static void fill(StorageFile file, StorageBuffer buffer, Sample sample, long inBuffer, long inFile)
            throws IOException {
        buffer.copyFrom(sample.noise(inBuffer), SHIFT);
        Files.write(file.path(), sample.noise(inFile).toArray(JAVA_BYTE));
        file.force();
    }

    private void move(boolean write, StorageFile file, StorageBuffer buffer, List<Piece> pieces) {
        Entries entries = Entries.create();
        for (Piece piece : pieces) {
            // The cookie is the length that the event must have.
            if (write) {
                entries.write(file, piece.offset(), buffer, SHIFT + piece.offset(), piece.length(), piece.length());
            } else {
                entries.read(file, piece.offset(), buffer, SHIFT + piece.offset(), piece.length(), piece.length());
            }
        }
        batch.submit(entries);
        List<Event> events = batch.awaitEvents(pieces.size(), pieces.size());
        CheckFailure.requireEqual("the number of events", events.size(), pieces.size());
        for (Event event : events) {
            if (event.status() != Status.COMPLETE || event.bytes() != event.cookie()) {
                throw new CheckFailure("an entry of " + event.cookie() + " bytes is " + event.status() + " after "
                        + event.bytes() + (event.reason().isEmpty() ? "" : ": " + event.reason()));
            }
        }
    }
}
