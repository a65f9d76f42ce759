package dev.yonder.launcher.service;

import dev.yonder.ErrorCode;
import dev.yonder.control.ControlChannel;
import dev.yonder.control.offload.PluginHeader;
import dev.yonder.control.offload.Refusal;
import dev.yonder.launcher.embed.Features;
import dev.yonder.settings.Spelling;
import dev.yonder.spi.offload.Plugin;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.jar.Attributes;
import java.util.jar.JarFile;
import java.util.jar.JarInputStream;
import java.util.jar.Manifest;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.osgi.framework.Constants;
import org.osgi.framework.Version;

/** The plugins that a service offers: the shipped ones, and then the jars of its folders, read anew for each request. */
final class PluginCatalogue {
    private final List<Path> folders;

    /** Opens a jar's bytes. */
    interface Jar {
        InputStream open() throws IOException;
    }

    /**
     * A plugin.
     *
     * @param libraries the library bundles of its folder
     */
    record Entry(PluginHeader header, Version release, Jar jar, List<Jar> libraries) {}

    PluginCatalogue(List<Path> folders) {
        this.folders = folders;
    }

    /**
     * Returns them by name. A folder's plugin replaces a shipped one, and of two in folders it is the one with the higher bundle
     * version. A jar that is neither a plugin nor a library is left out, with a warning.
     */
    SortedMap<String, Entry> read() throws IOException {
        SortedMap<String, Entry> entries = new TreeMap<>();
        for (Path folder : folders) {
            List<Jar> libraries = new ArrayList<>();
            try (Stream<Path> files = Files.list(folder)) {
                files.filter(file -> String.valueOf(file.getFileName()).matches("[^.].*\\.jar"))
                        .sorted()
                        .forEach(file -> add(entries, libraries, file));
            }
        }
        for (String artifact : Objects.requireNonNull(Features.platform().get("plugins"))) {
            try (JarInputStream in = new JarInputStream(Features.open(artifact), false)) {
                Entry shipped = entryOf(headersOf(in.getManifest()), () -> Features.open(artifact), List.of());
                entries.putIfAbsent(shipped.header.name(), shipped);
            }
        }
        return entries;
    }

    /** Returns the plugins with these names, or throws {@code NOT_FOUND}. */
    List<Entry> find(Collection<String> names) throws IOException {
        SortedMap<String, Entry> offered = names.isEmpty() ? new TreeMap<>() : read();
        for (String name : names) {
            if (!offered.containsKey(name)) {
                throw new Refusal(
                        ErrorCode.NOT_FOUND,
                        "the service has no plugin '" + name + "'" + Spelling.hint(name, offered.keySet()) + "; it has "
                                + offered.keySet());
            }
        }
        return names.stream()
                .distinct()
                .map(name -> Objects.requireNonNull(offered.get(name)))
                .toList();
    }

    private static void add(Map<String, Entry> entries, List<Jar> libraries, Path file) {
        try (JarFile zip = new JarFile(file.toFile(), false)) {
            if (Files.size(file) > ControlChannel.MAX_JAR_BYTES) {
                throw new IOException("it is past the limit of " + ControlChannel.MAX_JAR_BYTES + " bytes");
            }
            Attributes headers = headersOf(zip.getManifest());
            Jar jar = () -> Files.newInputStream(file);
            if (headers.getValue(Plugin.HEADER) == null
                    && headers.getValue(Constants.BUNDLE_SYMBOLICNAME) != null
                    && headers.getValue(Constants.EXPORT_PACKAGE) != null) {
                libraries.add(jar);
                return;
            }
            Entry entry = entryOf(headers, jar, libraries);
            entries.merge(
                    entry.header.name(),
                    entry,
                    (known, next) -> known.release.compareTo(next.release) > 0 ? known : next);
        } catch (IOException | IllegalArgumentException e) {
            Service.LOG.log(System.Logger.Level.WARNING, file + " is not offered: " + e.getMessage());
        }
    }

    private static Attributes headersOf(@Nullable Manifest manifest) {
        return manifest == null ? new Attributes() : manifest.getMainAttributes();
    }

    private static Entry entryOf(Attributes headers, Jar jar, List<Jar> libraries) {
        return new Entry(
                PluginHeader.parse(headers.getValue(Plugin.HEADER)),
                Version.parseVersion(headers.getValue(Constants.BUNDLE_VERSION)),
                jar,
                libraries);
    }
}
