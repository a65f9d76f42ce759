package dev.yonder.launcher.embed;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.control.offload.ServiceRuntime;
import dev.yonder.control.process.Jvm;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Properties;
import org.apache.felix.framework.Felix;

/** This copy of Yonder: its version, its files and what it needs of the JVM. */
public final class Installation {
    private Installation() {}

    public static String version() {
        return built("version");
    }

    /** Returns the flags that every rank's JVM gets. The one for {@code sun.misc.Unsafe} only spares a warning about Felix. */
    public static List<String> jvmFlags() {
        return List.of(built("jvmFlags").split(" +", -1));
    }

    /** Returns the jars that a rank needs. */
    public static List<Path> classPath() {
        List<Class<?>> types = new ArrayList<>(List.of(Installation.class, Felix.class));
        types.addAll(FelixConfiguration.SHARED_BUNDLES.values());
        try {
            types.add(Class.forName(ServiceRuntime.LOCAL_SERVICE, false, Installation.class.getClassLoader()));
        } catch (ClassNotFoundException _) {
            // A program that starts no offload service may leave yonder-launcher-service out.
        }
        return types.stream().map(Installation::jarOf).distinct().sorted().toList();
    }

    /** Returns the jar or folder that a class was loaded from. */
    public static Path jarOf(Class<?> type) {
        try {
            return Path.of(
                    type.getProtectionDomain().getCodeSource().getLocation().toURI());
        } catch (URISyntaxException e) {
            throw new IllegalStateException("cannot tell where " + type + " came from", e);
        }
    }

    /** Returns the folder that holds {@code examples} and {@code docs}: the distribution or the checkout. */
    public static Path home() {
        return Path.of(System.getProperty("dev.yonder.home", "")).toAbsolutePath();
    }

    /** Throws {@code UNSUPPORTED} with the flags that this JVM lacks for the bundles. */
    static void requireJvmFlags() {
        // Bundles live in unnamed modules, whichever module this class is in.
        List<String> missing =
                Jvm.missingFlags(ClassLoader.getSystemClassLoader().getUnnamedModule());
        if (!missing.isEmpty()) {
            throw new YonderException(
                    ErrorCode.UNSUPPORTED,
                    "start this program with 'yonder run', or add this to the java command: "
                            + String.join(" ", missing));
        }
    }

    private static String built(String key) {
        try (InputStream in = Installation.class.getResourceAsStream("build.properties")) {
            Properties build = new Properties();
            build.load(Objects.requireNonNull(in, "build.properties"));
            return Objects.requireNonNull(build.getProperty(key), key);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
