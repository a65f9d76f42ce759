package dev.yonder.launcher.embed;

import dev.yonder.Yonder;
import dev.yonder.control.JobKey;
import dev.yonder.settings.Settings;
import dev.yonder.spi.Backend;
import java.io.IOException;
import java.lang.module.ModuleDescriptor;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.jar.JarInputStream;
import org.apache.felix.framework.Logger;
import org.jspecify.annotations.Nullable;
import org.osgi.framework.Constants;
import org.osgi.service.cm.ConfigurationAdmin;
import org.osgi.service.component.ComponentContext;
import org.osgi.util.function.Function;
import org.osgi.util.promise.Promise;
import org.slf4j.LoggerFactory;

/** The properties of an embedded framework, which does not touch the program's streams, URL handlers or working folder. */
final class FelixConfiguration {
    private static final String SLF4J = "slf4j-api";

    /** The bundles that are on the class path. The framework exports their packages, and does not install them. */
    static final Map<String, Class<?>> SHARED_BUNDLES = Map.of(
            "yonder-api",
            Yonder.class,
            "yonder-spi",
            Backend.class,
            "yonder-support-settings",
            Settings.class,
            "yonder-support-control",
            JobKey.class,
            SLF4J,
            LoggerFactory.class,
            "org.osgi.service.cm",
            ConfigurationAdmin.class,
            "org.osgi.service.component",
            ComponentContext.class,
            "org.osgi.util.function",
            Function.class,
            "org.osgi.util.promise",
            Promise.class);

    private FelixConfiguration() {}

    /** Takes no log if the program has an SLF4J provider, which the bundles then share. */
    static Map<String, Object> of(LaunchSettings settings, Path scratch, @Nullable StderrLog log) throws IOException {
        Map<String, Object> properties = new HashMap<>();
        properties.put(Constants.FRAMEWORK_STORAGE, scratch.resolve("felix").toString());
        properties.put(Constants.FRAMEWORK_SYSTEMPACKAGES_EXTRA, sharedExports(log == null));
        properties.put("jre-jpms", platformExports());
        properties.put(Constants.FRAMEWORK_BOOTDELEGATION, "jdk.internal.misc");
        properties.put("felix.bootdelegation.implicit", "false");
        properties.put("felix.service.urlhandlers", "false");
        properties.put("felix.cache.locking", "false");
        properties.put("felix.resolver.parallelism", "1");
        properties.put("felix.log.logger", new FelixLogger(log));
        properties.put("felix.cm.loglevel", "1");
        properties.put("gosh.args", "--nointeractive");
        if (settings.deployDir().isPresent()) {
            // File Install reads commas and ${...} in a folder's name as syntax, so it gets a link.
            Path link = Files.createSymbolicLink(
                    scratch.resolve("deploy"), settings.deployDir().get().toAbsolutePath());
            properties.put("felix.fileinstall.dir", link.toString());
            properties.put(
                    "felix.fileinstall.tmpdir", scratch.resolve("fileinstall").toString());
            properties.put("felix.fileinstall.filter", "[^.].*\\.jar");
            properties.put("felix.fileinstall.subdir.mode", "skip");
            properties.put("felix.fileinstall.poll", "250");
            properties.put("felix.fileinstall.noInitialDelay", "true");
            properties.put("felix.fileinstall.enableConfigSave", "false");
            properties.put("felix.fileinstall.log.default", "JUL");
        }
        return properties;
    }

    /** Lists the JVM's packages as Felix would, but for the digits of their version: Felix takes the locale's, and then fails. */
    private static String platformExports() {
        String version = ";version=0.0.0.JavaSE_0" + Runtime.version().feature();
        StringBuilder clauses = new StringBuilder();
        for (Module module : ModuleLayer.boot().modules()) {
            for (ModuleDescriptor.Exports exports : module.getDescriptor().exports()) {
                if (!exports.isQualified()) {
                    clauses.append(',').append(exports.source()).append(version);
                }
            }
        }
        return clauses.toString();
    }

    /** Felix would print to standard output. It also throws each error that it logs, so the log is at debug level. */
    private static final class FelixLogger extends Logger {
        private final @Nullable StderrLog log;

        FelixLogger(@Nullable StderrLog log) {
            this.log = log;
        }

        @Override
        protected void doLog(int level, String message, @Nullable Throwable thrown) {
            if (log == null) {
                LoggerFactory.getLogger("org.apache.felix").debug(message, thrown);
            } else {
                log.log(System.Logger.Level.DEBUG, message, thrown);
            }
        }
    }

    /** Reads the exports from the copies in this jar, since a program packed into one jar has lost the manifests. */
    private static String sharedExports(boolean withSlf4j) throws IOException {
        StringJoiner exports = new StringJoiner(",");
        for (String artifact : SHARED_BUNDLES.keySet()) {
            if (artifact.equals(SLF4J) && !withSlf4j) {
                continue;
            }
            try (JarInputStream jar = new JarInputStream(Features.open(artifact), false)) {
                exports.add(Objects.requireNonNull(jar.getManifest(), artifact)
                        .getMainAttributes()
                        .getValue(Constants.EXPORT_PACKAGE));
            }
        }
        return exports.toString();
    }
}
