package dev.yonder.itests.spark;

import dev.yonder.harness.Await;
import java.io.File;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;

/** A place in a task, which the test can see tasks reach and can hold them at. It works through files. */
final class Gate implements Serializable {
    private static final long serialVersionUID = 1;

    private final File folder;

    Gate(Path parent) {
        try {
            folder = Files.createTempDirectory(parent, "gate").toFile();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    void arrive() throws IOException {
        Files.createTempFile(folder.toPath(), "arrived", "");
    }

    /** Arrives, and waits until the gate is open. */
    void pass() throws IOException {
        arrive();
        Await.until("the gate", () -> new File(folder, "open").exists());
    }

    void awaitArrivals(int count) {
        Await.until(count + " tasks at the gate", () -> Objects.requireNonNull(folder.list()).length >= count);
    }

    void open() throws IOException {
        Files.createFile(folder.toPath().resolve("open"));
    }
}
