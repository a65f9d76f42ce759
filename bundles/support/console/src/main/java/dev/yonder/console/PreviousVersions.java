package dev.yonder.console;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Optional;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleContext;

/** The jar that each backend had before its last update, in this bundle's data area. One thread at a time. */
final class PreviousVersions {
    private final Path folder;

    /**
     * A backend's last update.
     *
     * @param digest that of the jar that it brought
     */
    record Update(long timeMs, String digest) {}

    PreviousVersions(BundleContext context) {
        folder = context.getDataFile("previous").toPath();
    }

    private Path file(Bundle bundle, String suffix) {
        return folder.resolve(URLEncoder.encode(Bundles.symbolicName(bundle), UTF_8) + suffix);
    }

    /** Saves a bundle before it is updated, so that a full disk refuses the update. */
    void prepare(Bundle old) throws IOException {
        Files.createDirectories(folder);
        Files.write(file(old, ".draft"), BackendJar.copyOf(old).bytes());
    }

    /** Keeps what was prepared. An update that is repeated keeps the version from before its first time. */
    void commit(Bundle old, Bundle added, BackendJar jar) throws IOException {
        if (lastUpdate(old).map(Update::digest).equals(Optional.of(jar.digest()))) {
            Files.delete(file(old, ".draft"));
        } else {
            Files.move(file(old, ".draft"), file(old, ".jar"), StandardCopyOption.ATOMIC_MOVE);
        }
        Files.writeString(
                file(old, ".update"), System.currentTimeMillis() + " " + jar.digest() + " " + added.getVersion());
    }

    /** Gives nothing if the container has brought another version since. */
    Optional<Update> lastUpdate(Bundle current) throws IOException {
        Path file = file(current, ".update");
        String[] fields = Files.exists(file) ? Files.readString(file).split(" ", -1) : new String[0];
        return fields.length == 3 && fields[2].equals(current.getVersion().toString())
                ? Optional.of(new Update(Long.parseLong(fields[0]), fields[1]))
                : Optional.empty();
    }

    BackendJar previousOf(Bundle current) throws IOException {
        if (lastUpdate(current).isEmpty()) {
            throw new IOException(Bundles.name(current) + " has no update to roll back");
        }
        return BackendJar.of(Files.readAllBytes(file(current, ".jar")));
    }

    void forget(Bundle bundle) throws IOException {
        for (String suffix : List.of(".update", ".jar", ".draft")) {
            Files.deleteIfExists(file(bundle, suffix));
        }
    }
}
