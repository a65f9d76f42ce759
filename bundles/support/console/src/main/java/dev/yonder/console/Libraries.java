package dev.yonder.console;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleContext;
import org.osgi.framework.BundleException;
import org.osgi.framework.wiring.BundleWire;
import org.osgi.framework.wiring.BundleWiring;
import org.osgi.framework.wiring.FrameworkWiring;

/** The bundles that only export packages to backends. They are never started, and several versions of one may be installed. */
final class Libraries {
    private final BundleContext context;
    private final FrameworkWiring wiring;

    Libraries(BundleContext context, FrameworkWiring wiring) {
        this.context = context;
        this.wiring = wiring;
    }

    /** Installing the same bytes again changes nothing. It need not resolve yet, so libraries may come in any order. */
    Bundle install(BackendJar jar) throws IOException, BundleException {
        Bundle added =
                context.installBundle(Bundles.LIBRARY_LOCATION + jar.digest(), new ByteArrayInputStream(jar.bytes()));
        for (Bundle other : Bundles.named(context, jar.symbolicName())) {
            if (!other.equals(added) && other.getVersion().equals(added.getVersion())) {
                added.uninstall();
                throw new IOException(Bundles.describe(other)
                        + " is installed already, from other bytes; give the library a new version");
            }
        }
        return added;
    }

    /** Resolves those that can be. The framework takes the highest version only from among the resolved, if there are any. */
    void resolve() {
        List<Bundle> unresolved = Stream.of(context.getBundles())
                .filter(bundle -> Bundles.isLibrary(bundle) && bundle.getState() == Bundle.INSTALLED)
                .toList();
        if (!unresolved.isEmpty()) {
            boolean _ = wiring.resolveBundles(unresolved);
        }
    }

    /** Throws if another bundle uses the library. */
    static void checkUnused(Bundle library) throws IOException {
        BundleWiring wired = library.adapt(BundleWiring.class);
        List<BundleWire> wires = wired == null ? List.of() : wired.getProvidedWires(null);
        List<String> users = wires.stream()
                .map(wire -> wire.getRequirer().getBundle())
                .filter(user -> !user.equals(library) && user.getState() != Bundle.UNINSTALLED)
                .distinct()
                .map(Bundles::describe)
                .toList();
        if (!users.isEmpty()) {
            throw new IOException(Bundles.describe(library) + " is used by " + String.join(", ", users));
        }
    }
}
