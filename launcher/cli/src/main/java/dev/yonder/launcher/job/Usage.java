package dev.yonder.launcher.job;

import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Checks of what a user typed. Each throws {@link IllegalArgumentException}, which the command prints as one line. */
public final class Usage {
    private Usage() {}

    /** Puts the values in place of each {@code %s} of the message. */
    @SuppressWarnings("AnnotateFormatMethod") // The annotation is not a dependency.
    public static void require(boolean holds, String message, @Nullable Object... values) {
        if (!holds) {
            throw new IllegalArgumentException(message.formatted(values));
        }
    }

    public static void requireAtLeast(String option, long value, long least) {
        require(value >= least, "%s is %s, but must be %s or more", option, value, least);
    }

    public static void requireBetween(String option, long value, long least, long most) {
        require(value >= least && value <= most, "%s is %s, but must be from %s to %s", option, value, least, most);
    }

    public static void requireReadableProgram(Path file) {
        require(Files.isRegularFile(file) && Files.isReadable(file), "cannot run %s: %s", file, whyUnreadable(file));
    }

    /** Says why a file cannot be read. */
    public static String whyUnreadable(Path file) {
        return Files.exists(file) ? "it is not a readable file" : "there is no such file";
    }
}
