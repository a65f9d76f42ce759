package dev.yonder.itests.storage;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.Communicator;
import dev.yonder.Yonder;
import dev.yonder.control.management.CtlRequest.Action;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Job;
import dev.yonder.harness.Rank;
import dev.yonder.launcher.job.JobControl;
import dev.yonder.storage.Batch;
import dev.yonder.storage.Entries;
import dev.yonder.storage.Event;
import dev.yonder.storage.Status;
import dev.yonder.storage.StorageBuffer;
import dev.yonder.storage.StorageFile;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** What one test has in the rank: a folder, and a lease whose closing frees all that the test made. */
final class Kit implements AutoCloseable {
    final Setup setup;
    final Yonder yonder = Yonder.join();
    final Communicator world = yonder.world();
    final Path root;
    final Path folder;
    private final List<String> stopped = new ArrayList<>();

    Kit(Setup setup, Rank rank) throws IOException {
        this.setup = setup;
        root = rank.directory();
        folder = Files.createTempDirectory(setup.inMemory() ? root.resolve("memory") : root, "files");
    }

    Batch batch(int capacity) {
        return Batch.create(yonder, capacity);
    }

    /** Returns a buffer of the setup's kind. */
    StorageBuffer buffer(long byteSize) {
        return setup.onGpu()
                ? StorageBuffer.allocateOnGpu(yonder, 0, byteSize)
                : StorageBuffer.allocate(yonder, byteSize);
    }

    StorageBuffer buffer(MemorySegment content) {
        StorageBuffer buffer = buffer(content.byteSize());
        buffer.copyFrom(content, 0);
        return buffer;
    }

    /** Makes a file, and opens it for reading and writing. */
    StorageFile file(String name, MemorySegment content, OpenOption... more) throws IOException {
        Path path = Files.write(folder.resolve(name), content.toArray(JAVA_BYTE));
        return StorageFile.open(
                yonder,
                path,
                Stream.concat(Stream.of(READ, WRITE), Stream.of(more)).toArray(OpenOption[]::new));
    }

    /** Makes a pipe, whose reads are pending until it is fed. */
    StorageFile pipe() throws IOException {
        return StorageFile.open(yonder, makePipe(folder.resolve("pipe")), READ, WRITE);
    }

    static Path makePipe(Path path) throws IOException {
        Process maker = new ProcessBuilder("mkfifo", path.toString()).start();
        assertThat(maker.onExit().join().exitValue()).isZero();
        return path;
    }

    static void feed(StorageFile pipe, MemorySegment bytes) throws IOException {
        try (OutputStream out = Files.newOutputStream(pipe.path(), WRITE)) {
            out.write(bytes.toArray(JAVA_BYTE));
        }
    }

    static MemorySegment contentOf(StorageBuffer buffer, long offset, long length) {
        MemorySegment copy = Bytes.zeros(length);
        buffer.copyTo(copy, offset);
        return copy;
    }

    static MemorySegment contentOf(StorageFile file) throws IOException {
        return MemorySegment.ofArray(Files.readAllBytes(file.path()));
    }

    /** Submits, and returns every event by cookie. */
    List<Event> runAll(Entries entries) {
        try (Batch batch = batch(entries.size())) {
            batch.submit(entries);
            return collect(batch, entries.size());
        }
    }

    /** Collects exactly this many events, and returns them by cookie. */
    static List<Event> collect(Batch batch, int count) {
        List<Event> events = batch.awaitEvents(count, count, Await.DEADLINE);
        assertThat(events).hasSize(count);
        return events.stream().sorted(Comparator.comparingLong(Event::cookie)).toList();
    }

    static Event complete(long cookie, long bytes) {
        return new Event(cookie, Status.COMPLETE, bytes, 0, "");
    }

    static void awaitStatus(Batch batch, long cookie, Status status) {
        Await.until(
                "entry " + cookie + " is " + status,
                () -> batch.statusOf(cookie).equals(Optional.of(status)));
    }

    /** Does what {@code yonder ctl} does, without a process for each action. */
    static JobControl control() throws IOException {
        return JobControl.of(Job.NAME);
    }

    /** Stops a backend until {@link #restart()} or the test's end. */
    void stop(String backend) throws IOException {
        control().change(Action.FORCE_STOP, List.of("storage-" + backend));
        stopped.add(backend);
    }

    /** Stops every storage backend, the setup's last. */
    void stopAll() throws IOException {
        for (String backend : List.of("uring", "threads", "hipfile")) {
            if (!backend.equals(setup.backend())) {
                stop(backend);
            }
        }
        stop(setup.backend());
    }

    void restart() throws IOException {
        while (!stopped.isEmpty()) {
            String backend = stopped.removeLast();
            try {
                control().start("storage-" + backend);
            } catch (IOException e) {
                if (backend.equals(setup.backend()) || !e.getMessage().contains("cannot run here")) {
                    throw e;
                }
            }
        }
    }

    @Override
    public void close() throws IOException {
        restart();
        yonder.close();
        if (setup.library().contains("vendor-double")) {
            VendorDouble.assertClean(this);
        }
        try (Stream<Path> files = Files.list(folder)) {
            for (Path file : files.toList()) {
                Files.delete(file);
            }
        }
    }
}
