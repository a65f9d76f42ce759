package dev.yonder.containers;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import org.eclipse.osgi.launch.EquinoxFactory;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleContext;
import org.osgi.framework.BundleException;
import org.osgi.framework.Constants;
import org.osgi.framework.launch.Framework;

/** Starts Equinox with the jars that it is given, and obeys the few of Karaf's commands that the tests type. */
final class EquinoxConsole {
    private EquinoxConsole() {}

    static void main(String[] jars) throws BundleException, IOException, InterruptedException {
        Framework framework = new EquinoxFactory()
                .newFramework(Map.of(
                        Constants.FRAMEWORK_STORAGE,
                        "equinox",
                        Constants.FRAMEWORK_BOOTDELEGATION,
                        "jdk.internal.misc",
                        Constants.FRAMEWORK_SYSTEMPACKAGES_EXTRA,
                        "org.slf4j;version=2.0.17",
                        "felix.fileinstall.tmpdir",
                        "fileinstall",
                        "felix.fileinstall.noInitialDelay",
                        "true"));
        framework.start();
        BundleContext context = framework.getBundleContext();
        for (String jar : jars) {
            context.installBundle(Path.of(jar).toUri().toString());
        }
        for (Bundle bundle : context.getBundles()) {
            bundle.start();
        }
        IO.println("running " + framework.getSymbolicName());
        for (String line; (line = IO.readln()) != null && !line.startsWith("system:shutdown"); ) {
            obey(context, line.split(" ", -1));
        }
        framework.stop();
        framework.waitForStop(0);
    }

    private static void obey(BundleContext context, String[] words) throws BundleException, IOException {
        switch (words[0]) {
            case "bundle:install" -> context.installBundle(words[1]).start();
            case "bundle:start" -> named(context, words[1]).start();
            case "bundle:stop" -> named(context, words[1]).stop();
            case "bundle:update" ->
                named(context, words[1]).update(URI.create(words[2]).toURL().openStream());
            default -> throw new IllegalArgumentException(words[0]);
        }
    }

    private static Bundle named(BundleContext context, String name) {
        return Arrays.stream(context.getBundles())
                .filter(bundle -> name.equals(bundle.getSymbolicName()))
                .findFirst()
                .orElseThrow();
    }
}
