package dev.yonder.launcher.embed;

import dev.yonder.Yonder;
import dev.yonder.control.JobKey;
import dev.yonder.control.offload.ServiceRuntime;
import dev.yonder.settings.Settings;
import dev.yonder.spi.Backend;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.jar.JarInputStream;
import org.apache.felix.framework.Felix;
import org.osgi.framework.Constants;
import org.osgi.service.cm.ConfigurationAdmin;
import org.osgi.service.component.ComponentContext;
import org.osgi.util.function.Function;
import org.osgi.util.promise.Promise;
import org.slf4j.Logger;

/** The bundles that are on the class path. The framework exports their packages from there, and does not install them. */
final class SharedBundles {
    private static final Map<String, Class<?>> CLASS_OF_ARTIFACT = Map.of(
            "yonder-api", Yonder.class,
            "yonder-spi", Backend.class,
            "yonder-support-settings", Settings.class,
            "yonder-support-control", JobKey.class,
            "slf4j-api", Logger.class,
            "org.osgi.service.cm", ConfigurationAdmin.class,
            "org.osgi.service.component", ComponentContext.class,
            "org.osgi.util.function", Function.class,
            "org.osgi.util.promise", Promise.class);

    private SharedBundles() {}

    static boolean contains(String artifact) {
        return CLASS_OF_ARTIFACT.containsKey(artifact);
    }

    /** Reads the exports from the copies in this jar, since a program packed into one jar has lost the manifests. */
    static String exports() throws IOException {
        StringJoiner exports = new StringJoiner(",");
        for (String artifact : CLASS_OF_ARTIFACT.keySet()) {
            try (JarInputStream jar = new JarInputStream(Features.open(artifact), false)) {
                exports.add(Objects.requireNonNull(jar.getManifest(), artifact)
                        .getMainAttributes()
                        .getValue(Constants.EXPORT_PACKAGE));
            }
        }
        return exports.toString();
    }

    static List<Path> classPath() {
        List<Class<?>> types = new ArrayList<>(List.of(SharedBundles.class, Felix.class));
        types.addAll(CLASS_OF_ARTIFACT.values());
        try {
            types.add(Class.forName(ServiceRuntime.LOCAL_SERVICE, false, SharedBundles.class.getClassLoader()));
        } catch (ClassNotFoundException _) {
            // A program that starts no offload service may leave yonder-launcher-service out.
        }
        return types.stream().map(SharedBundles::jarOf).distinct().sorted().toList();
    }

    static Path jarOf(Class<?> type) {
        try {
            return Path.of(
                    type.getProtectionDomain().getCodeSource().getLocation().toURI());
        } catch (URISyntaxException e) {
            throw new IllegalStateException("cannot tell where " + type + " came from", e);
        }
    }
}
