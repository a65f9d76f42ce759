package dev.yonder.benchmarks.handles;

import dev.yonder.Yonder;
import dev.yonder.control.JobKey;
import dev.yonder.handle.Handle;
import dev.yonder.launcher.embed.LaunchSettings;
import dev.yonder.launcher.embed.Scratch;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.Objects;

/**
 * A folder with a key and with handles in files, which is all that its members share. The launcher starts their processes as
 * ranks, but they never join that job: each member is a job of one rank.
 */
public record Pool(Path folder) {
    private static final Duration MOST_WAIT = Duration.ofMinutes(2);
    private static final Duration POLL = Duration.ofMillis(5);

    /** Makes one with a new key, which lasts until this process ends. */
    public static Pool create() throws IOException {
        Pool pool = new Pool(Scratch.newFolder());
        JobKey.random().write(pool.file("key"));
        return pool;
    }

    /** Returns this process's number among those that were launched together. */
    static int processNumber() {
        return Integer.parseInt(System.getenv(Objects.requireNonNull(LaunchSettings.VARIABLES.get(Settings.JOB_RANK))));
    }

    Yonder startMember() {
        return Yonder.builder()
                .set(Settings.JOB_KEY_FILE, file("key").toString())
                .start();
    }

    Path file(String name) {
        return folder.resolve(name);
    }

    void publish(String name, Handle handle) throws IOException {
        Files.move(Files.write(file(name + ".draft"), handle.toBytes()), file(name), StandardCopyOption.ATOMIC_MOVE);
    }

    /** Waits until another process has published the file. */
    Path awaitFile(String name) throws IOException, InterruptedException {
        for (long start = System.nanoTime(); !Files.exists(file(name)); Thread.sleep(POLL)) {
            if (System.nanoTime() - start > MOST_WAIT.toNanos()) {
                throw new IOException("no process wrote " + file(name) + " in " + MOST_WAIT.toSeconds() + " s");
            }
        }
        return file(name);
    }

    Handle awaitHandle(Yonder yonder, String name) throws IOException, InterruptedException {
        return Handle.fromBytes(yonder, Files.readAllBytes(awaitFile(name)));
    }
}
