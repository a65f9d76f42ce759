package dev.yonder.launcher.service;

import dev.yonder.control.ControlChannel;
import dev.yonder.control.offload.PluginHeader;
import dev.yonder.launcher.embed.Features;
import dev.yonder.spi.offload.Plugin;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.jar.JarInputStream;
import java.util.jar.Manifest;
import java.util.stream.Stream;

/** The plugins that a service offers: the shipped ones, and then the jars of its folders, read anew for each request. */
final class PluginCatalogue {
    private final List<Path> folders;

    /** A plugin, with its jar in Base64. */
    record Entry(PluginHeader header, String jar) {}

    PluginCatalogue(List<Path> folders) {
        this.folders = folders;
    }

    /** Returns them by name; of two with one name, the later. A jar that is no plugin is left out, with a warning. */
    SortedMap<String, Entry> read() throws IOException {
        SortedMap<String, Entry> entries = new TreeMap<>();
        for (String artifact : Objects.requireNonNull(Features.platform().get("plugins"))) {
            try (InputStream in = Features.open(artifact)) {
                add(entries, in.readAllBytes());
            }
        }
        for (Path folder : folders) {
            try (Stream<Path> files = Files.list(folder)) {
                files.filter(file -> String.valueOf(file.getFileName()).matches("[^.].*\\.jar"))
                        .sorted()
                        .forEach(file -> add(entries, file));
            }
        }
        return entries;
    }

    private static void add(Map<String, Entry> entries, Path file) {
        try {
            if (Files.size(file) > ControlChannel.MAX_JAR_BYTES) {
                throw new IOException("it is past the limit of " + ControlChannel.MAX_JAR_BYTES + " bytes");
            }
            add(entries, Files.readAllBytes(file));
        } catch (IOException | IllegalArgumentException e) {
            System.err.println("yonder: " + file + " is not offered: " + e.getMessage());
        }
    }

    private static void add(Map<String, Entry> entries, byte[] jar) throws IOException {
        try (JarInputStream in = new JarInputStream(new ByteArrayInputStream(jar), false)) {
            Manifest manifest = Objects.requireNonNullElse(in.getManifest(), new Manifest());
            PluginHeader header =
                    PluginHeader.parse(manifest.getMainAttributes().getValue(Plugin.HEADER));
            entries.put(header.name(), new Entry(header, Base64.getEncoder().encodeToString(jar)));
        }
    }
}
