package dev.yonder.console;

import dev.yonder.settings.Spelling;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleContext;
import org.osgi.framework.Constants;

/** Names bundles as operators do, and identifies the backends. A bundle of DPU kernels is a backend too. */
final class Bundles {
    private static final String KERNELS = "DPU-Kernel";
    private static final String OWN_PREFIX = "dev.yonder.";
    private static final Pattern HOLDS_STATE =
            Pattern.compile("dev\\.yonder\\.(api|spi|core|services\\..*|support\\..*)");
    private static final Pattern SPI_PACKAGE = Pattern.compile("(^|[,;])\\s*dev\\.yonder\\.spi\\b");

    private Bundles() {}

    /** Returns {@code transport-shm} for {@code dev.yonder.transport.shm}, and other people's symbolic names as they are. */
    static String shortName(String symbolicName) {
        return symbolicName.startsWith(OWN_PREFIX)
                ? symbolicName.substring(OWN_PREFIX.length()).replace('.', '-')
                : symbolicName;
    }

    static String name(Bundle bundle) {
        return shortName(symbolicName(bundle));
    }

    static String symbolicName(Bundle bundle) {
        return Objects.requireNonNullElse(bundle.getSymbolicName(), "");
    }

    /** Reads only the headers, so it works for a stopped bundle and for a jar whose code has not run. */
    static boolean isBackend(String symbolicName, Function<String, @Nullable String> headers) {
        String imports = headers.apply(Constants.IMPORT_PACKAGE);
        return (headers.apply(KERNELS) != null
                        || (imports != null && SPI_PACKAGE.matcher(imports).find()))
                && !HOLDS_STATE.matcher(symbolicName).matches();
    }

    static boolean isBackend(Bundle bundle) {
        return isBackend(symbolicName(bundle), header -> bundle.getHeaders("").get(header));
    }

    /** Returns the classes that a bundle names as DPU kernels. */
    static List<String> kernels(Bundle bundle) {
        String header = bundle.getHeaders("").get(KERNELS);
        return header == null ? List.of() : List.of(header.strip().split("\\s*,\\s*"));
    }

    /** Returns the bundles with this short or symbolic name, oldest first. */
    static List<Bundle> named(BundleContext context, String name) {
        return Arrays.stream(context.getBundles())
                .filter(bundle -> name.equals(symbolicName(bundle)) || name.equals(name(bundle)))
                .sorted()
                .toList();
    }

    static Bundle backend(BundleContext context, String name) throws IOException {
        List<Bundle> named = named(context, name);
        if (named.size() > 1) {
            throw new IOException(
                    "bundles " + named.stream().map(Bundle::getBundleId).toList() + " are all named " + name);
        }
        if (named.isEmpty() || !isBackend(named.getFirst())) {
            List<String> backends = Arrays.stream(context.getBundles())
                    .filter(Bundles::isBackend)
                    .map(Bundles::name)
                    .sorted()
                    .toList();
            throw new IOException((named.isEmpty()
                            ? "there is no backend named '" + name + "'" + Spelling.hint(name, backends)
                            : name + " is not a backend")
                    + ", and only backends can be swapped: "
                    + (backends.isEmpty() ? "none is installed" : String.join(", ", backends)));
        }
        return named.getFirst();
    }

    static String state(Bundle bundle) {
        return switch (bundle.getState()) {
            case Bundle.INSTALLED -> "INSTALLED";
            case Bundle.RESOLVED -> "RESOLVED";
            case Bundle.STARTING -> "STARTING";
            case Bundle.ACTIVE -> "ACTIVE";
            case Bundle.STOPPING -> "STOPPING";
            default -> "UNINSTALLED";
        };
    }
}
