package dev.yonder.console;

import dev.yonder.control.management.CtlRequest;
import dev.yonder.control.offload.PluginHeader;
import dev.yonder.settings.Spelling;
import dev.yonder.spi.offload.Plugin;
import java.io.IOException;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleContext;
import org.osgi.framework.Constants;

/** Names bundles as operators do, and identifies the backends. A bundle of DPU kernels is a backend too. */
final class Bundles {
    static final String LIBRARY_LOCATION = CtlRequest.LOCATION_PREFIX + "library/";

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
        return !isLibrary(bundle)
                && isBackend(
                        symbolicName(bundle), header -> bundle.getHeaders("").get(header));
    }

    /** Says whether a jar only exports packages for backends to import. */
    static boolean isLibrary(String symbolicName, Function<String, @Nullable String> headers) {
        boolean registersBackend = isBackend(symbolicName, headers)
                && Stream.of(KERNELS, Plugin.HEADER, Constants.BUNDLE_ACTIVATOR, "Service-Component")
                        .anyMatch(header -> headers.apply(header) != null);
        return headers.apply(Constants.EXPORT_PACKAGE) != null
                && !registersBackend
                && !HOLDS_STATE.matcher(symbolicName).matches();
    }

    static boolean isLibrary(Bundle bundle) {
        return bundle.getLocation().startsWith(LIBRARY_LOCATION);
    }

    static Optional<PluginHeader> plugin(Bundle bundle) {
        try {
            return Optional.ofNullable(bundle.getHeaders("").get(Plugin.HEADER)).map(PluginHeader::parse);
        } catch (IllegalArgumentException _) {
            // The worker says that when the bundle starts.
            return Optional.empty();
        }
    }

    /** Returns a bundle as logs and errors show it. */
    static String describe(Bundle bundle) {
        return name(bundle) + " " + bundle.getVersion() + " (bundle " + bundle.getBundleId() + ")";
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

    /** Returns the bundles that an operator means by an id, a bundle's name or a plugin's name, by rising version. */
    static List<Bundle> find(BundleContext context, String name) {
        List<Bundle> named = named(context, name);
        Stream<Bundle> found = !named.isEmpty()
                ? named.stream()
                : Arrays.stream(context.getBundles())
                        .filter(bundle -> name.equals("" + bundle.getBundleId())
                                || plugin(bundle).map(PluginHeader::name).equals(Optional.of(name)));
        return found.sorted(Comparator.comparing(Bundle::getVersion).thenComparing(Bundle::getBundleId))
                .toList();
    }

    /** As {@link #find}, and throws unless there are some and they are backends. */
    static List<Bundle> backends(BundleContext context, String name) throws IOException {
        List<Bundle> found = find(context, name);
        if (found.isEmpty() || !found.stream().allMatch(Bundles::isBackend)) {
            List<String> backends = Arrays.stream(context.getBundles())
                    .filter(Bundles::isBackend)
                    .map(Bundles::name)
                    .distinct()
                    .sorted()
                    .toList();
            throw new IOException((found.isEmpty()
                            ? "there is no backend named '" + name + "'" + Spelling.hint(name, backends)
                            : name + " is not a backend")
                    + ", and only backends can be swapped: "
                    + (backends.isEmpty() ? "none is installed" : String.join(", ", backends)));
        }
        return found;
    }

    /** Returns the only one of the bundles that a name has found. */
    static Bundle only(List<Bundle> found, String name) throws IOException {
        if (found.size() > 1) {
            throw new IOException(
                    name + " may be " + found.stream().map(Bundles::describe).collect(Collectors.joining(" or "))
                            + "; give the bundle's id");
        }
        return found.getFirst();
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
