package dev.yonder.launcher.embed;

import dev.yonder.Yonder;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleContext;
import org.osgi.framework.BundleEvent;
import org.osgi.framework.BundleException;
import org.osgi.framework.FrameworkUtil;
import org.osgi.framework.ServiceEvent;
import org.osgi.framework.ServiceReference;
import org.osgi.framework.SynchronousBundleListener;

/** Runs a bundle as a rank's program, until it stops, stops the framework or closes its last lease. */
public final class BundleProgram {
    private BundleProgram() {}

    /** Takes the bundle's jar, and then its arguments. */
    public static void main(String[] arguments) throws IOException, BundleException {
        Path jar = Path.of(arguments[0]);
        try (Container container = Container.join(LaunchSettings.ofProcess(Map.of()));
                InputStream in = Files.newInputStream(jar)) {
            BundleContext context = container.context();
            // Where bnd's launcher puts them, so that a bundle written for it runs here.
            context.registerService(
                    Object.class,
                    new Object(),
                    FrameworkUtil.asDictionary(
                            Map.of("launcher.arguments", Arrays.copyOfRange(arguments, 1, arguments.length))));
            Bundle bundle = context.installBundle(jar.toUri().toString(), in);
            Semaphore ended = watchForEnd(container, bundle);
            bundle.start();
            Optional<String> failure =
                    ended.availablePermits() > 0 ? Optional.empty() : container.componentFailure(bundle);
            if (failure.isPresent()) {
                throw new BundleException(jar + " failed to start: " + failure.get());
            }
            ended.acquireUninterruptibly();
        }
    }

    private static Semaphore watchForEnd(Container container, Bundle bundle) {
        Semaphore ended = new Semaphore(0);
        ServiceReference<Yonder> yonder = container.reference(Yonder.class);
        container.context().addServiceListener(event -> {
            if (event.getType() == ServiceEvent.UNREGISTERING
                    && event.getServiceReference().equals(yonder)) {
                ended.release();
            }
        });
        container.context().addBundleListener((SynchronousBundleListener) event -> {
            if (event.getType() == BundleEvent.STOPPED && event.getBundle().equals(bundle)) {
                ended.release();
            }
        });
        return ended;
    }
}
