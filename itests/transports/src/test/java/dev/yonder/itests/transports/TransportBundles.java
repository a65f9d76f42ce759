package dev.yonder.itests.transports;

import dev.yonder.spi.transport.Transport;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleContext;
import org.osgi.framework.BundleException;
import org.osgi.framework.Constants;
import org.osgi.framework.InvalidSyntaxException;
import org.osgi.framework.launch.Framework;

/** A Felix with the shipped transport bundles and no core, so that a test can play the core's part. */
final class TransportBundles implements AutoCloseable {
    private static final List<String> PLATFORM = List.of(
            "org.osgi.util.function",
            "org.osgi.util.promise",
            "org.osgi.service.component",
            "org.apache.felix.scr",
            "yonder-support-linux");

    private final Framework framework;

    TransportBundles(Path storage, List<String> names) throws BundleException, IOException {
        framework = new org.apache.felix.framework.FrameworkFactory()
                .newFramework(Map.of(
                        Constants.FRAMEWORK_STORAGE,
                        storage.toString(),
                        Constants.FRAMEWORK_SYSTEMPACKAGES_EXTRA,
                        "dev.yonder.spi;dev.yonder.spi.transport;version=1.1.0"));
        framework.start();
        List<Bundle> bundles = new ArrayList<>();
        for (String artifact : Stream.concat(PLATFORM.stream(), names.stream().map(name -> "yonder-transport-" + name))
                .toList()) {
            try (InputStream jar = getClass().getResourceAsStream("/dev/yonder/features/" + artifact + ".jar")) {
                bundles.add(
                        framework.getBundleContext().installBundle(artifact, Objects.requireNonNull(jar, artifact)));
            }
        }
        for (Bundle bundle : bundles) {
            bundle.start();
        }
    }

    Transport transport(String name) throws InvalidSyntaxException {
        BundleContext context = framework.getBundleContext();
        return context.getServiceReferences(Transport.class, null).stream()
                .map(context::getService)
                .filter(transport -> transport.name().equals(name))
                .findAny()
                .orElseThrow();
    }

    @Override
    public void close() throws BundleException {
        framework.stop();
    }
}
