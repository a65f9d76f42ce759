package dev.yonder.harness;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;

/** Lets a rank tell others something without Yonder, through the job's folder. A name serves once in a job. */
public final class Signals {
    private Signals() {}

    public static void raise(Rank rank, String name) {
        try {
            Files.createFile(rank.directory().resolve(name + ".signal"));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static boolean isRaised(Rank rank, String name) {
        return Files.exists(rank.directory().resolve(name + ".signal"));
    }

    public static void await(Rank rank, String name) {
        Await.until("the signal '" + name + "'", () -> isRaised(rank, name));
    }
}
