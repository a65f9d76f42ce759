package dev.yonder.itests.faults;

import dev.yonder.harness.Rank;
import java.util.stream.Stream;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleException;
import org.osgi.framework.FrameworkUtil;

/** Stops and starts a rank's transports from inside, as a container would, at moments too exact for {@code ctl}. */
final class Bundles {
    private Bundles() {}

    static Bundle transport(Rank rank, String name) {
        Bundle core = FrameworkUtil.getBundle(rank.communicator().getClass());
        return Stream.of(core.getBundleContext().getBundles())
                .filter(bundle -> ("dev.yonder.transport." + name).equals(bundle.getSymbolicName()))
                .findFirst()
                .orElseThrow();
    }

    static void stop(Rank rank, String transport) {
        try {
            transport(rank, transport).stop();
        } catch (BundleException e) {
            throw new AssertionError(e);
        }
    }

    static void start(Rank rank, String transport) {
        try {
            transport(rank, transport).start();
        } catch (BundleException e) {
            throw new AssertionError(e);
        }
    }
}
