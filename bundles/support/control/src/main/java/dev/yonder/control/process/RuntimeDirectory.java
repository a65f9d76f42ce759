package dev.yonder.control.process;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import java.util.Objects;

/** The folder, private to one user, in which running ranks leave their records. */
public final class RuntimeDirectory {
    private RuntimeDirectory() {}

    /** Returns {@code $YONDER_RUNTIME_DIR}, or else {@code /tmp/yonder-UID}, making it if need be. */
    public static Path get() throws IOException {
        String uid = effectiveUid();
        String chosen = System.getenv("YONDER_RUNTIME_DIR");
        Path directory = chosen == null || chosen.isBlank()
                ? Path.of("/tmp", "yonder-" + uid)
                : Path.of(chosen).toAbsolutePath();
        Files.createDirectories(
                directory, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
        Map<String, Object> attributes = Files.readAttributes(directory, "unix:uid,mode", LinkOption.NOFOLLOW_LINKS);
        int mode = (Integer) Objects.requireNonNull(attributes.get("mode"));
        int owner = (Integer) Objects.requireNonNull(attributes.get("uid"));
        if (!Integer.toUnsignedString(owner).equals(uid) || (mode & 077) != 0) {
            throw new IOException(directory + " must be a folder that belongs to user " + uid
                    + " with mode 700; mend it, or set YONDER_RUNTIME_DIR");
        }
        return directory;
    }

    private static String effectiveUid() throws IOException {
        for (String line : Files.readAllLines(Path.of("/proc/self/status"), ISO_8859_1)) {
            if (line.startsWith("Uid:")) {
                return line.split("\\s+", -1)[2];
            }
        }
        throw new IOException("/proc/self/status names no user");
    }

    /** Writes a file that appears whole and that only its owner can read. */
    public static void writePrivate(Path file, byte[] bytes) throws IOException {
        Path draft = Files.createTempFile(file.toAbsolutePath().getParent(), ".draft", "");
        Files.write(draft, bytes);
        Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
    }
}
