package dev.yonder.containers;

import java.nio.file.Path;
import java.util.Map;
import org.eclipse.osgi.launch.EquinoxFactory;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleContext;
import org.osgi.framework.BundleException;
import org.osgi.framework.Constants;
import org.osgi.framework.launch.Framework;

/** Runs Equinox with the jars that it is given, until it is terminated. */
final class EquinoxMain {
    private EquinoxMain() {}

    static void main(String[] jars) throws BundleException, InterruptedException {
        Framework framework = new EquinoxFactory()
                .newFramework(Map.of(
                        Constants.FRAMEWORK_STORAGE,
                        "equinox",
                        Constants.FRAMEWORK_BOOTDELEGATION,
                        "jdk.internal.misc",
                        Constants.FRAMEWORK_SYSTEMPACKAGES_EXTRA,
                        "org.slf4j;version=2.0.17",
                        "felix.fileinstall.dir",
                        "deploy",
                        "felix.fileinstall.poll",
                        "250",
                        "felix.fileinstall.tmpdir",
                        "fileinstall",
                        "felix.fileinstall.noInitialDelay",
                        "true"));
        framework.start();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> stop(framework)));
        BundleContext context = framework.getBundleContext();
        for (String jar : jars) {
            context.installBundle(Path.of(jar).toUri().toString());
        }
        for (Bundle bundle : context.getBundles()) {
            start(bundle);
        }
        IO.println("running " + framework.getSymbolicName());
        framework.waitForStop(0);
    }

    /** Exits at a failure, since the framework's threads would keep the JVM, and its test would wait. */
    private static void start(Bundle bundle) {
        try {
            bundle.start();
        } catch (BundleException e) {
            System.err.println(e.getMessage());
            System.exit(1);
        }
    }

    private static void stop(Framework framework) {
        try {
            framework.stop();
            framework.waitForStop(0);
        } catch (BundleException | InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }
}
