package dev.yonder.itests.offload;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.Request;
import dev.yonder.harness.Await;
import dev.yonder.offload.Domain;
import dev.yonder.offload.PluginClient;
import dev.yonder.offload.Worker;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Packs and calls the probe plugin. */
record Probe(PluginClient client) {
    static final String IMPORTS = "dev.yonder,dev.yonder.spi.offload,org.osgi.framework";

    /** The name of the library's bundle and package. */
    static final String LIBRARY = "org.example.words";

    static Probe of(Worker worker) {
        return new Probe(worker.plugin("probe", 1));
    }

    static Probe of(Domain domain, long member) {
        return new Probe(domain.plugin(member, "probe", 1));
    }

    /** Packs it as release 1.0.0 of the plugin {@code probe}, unless the headers and their values that follow say otherwise. */
    static Path jar(Path folder, String... changes) throws IOException {
        Manifest manifest = new Manifest();
        List<String> headers = new ArrayList<>(List.of(
                "Manifest-Version", "1.0",
                "Bundle-ManifestVersion", "2",
                "Bundle-SymbolicName", "org.example.probe",
                "Bundle-Version", "1.0.0",
                "Bundle-Activator", "dev.yonder.itests.probe.ProbePlugin",
                "Import-Package", IMPORTS,
                "Yonder-Plugin", "probe;version=1"));
        headers.addAll(List.of(changes));
        for (int at = 0; at < headers.size(); at += 2) {
            manifest.getMainAttributes().putValue(headers.get(at), headers.get(at + 1));
        }
        String entry = "dev/yonder/itests/probe/ProbePlugin.class";
        Path jar = Files.createTempFile(folder, "a probe ", ".jar");
        try (JarOutputStream out = new JarOutputStream(Files.newOutputStream(jar), manifest);
                InputStream code = Probe.class.getResourceAsStream("/" + entry)) {
            out.putNextEntry(new JarEntry(entry));
            code.transferTo(out);
        }
        return jar;
    }

    /** Packs a library bundle, whose one resource holds its version. */
    static Path library(Path folder, String version) throws IOException {
        Manifest manifest = new Manifest();
        Map.of(
                        "Manifest-Version",
                        "1.0",
                        "Bundle-ManifestVersion",
                        "2",
                        "Bundle-SymbolicName",
                        LIBRARY,
                        "Bundle-Version",
                        version,
                        "Export-Package",
                        LIBRARY + ";version=" + version)
                .forEach(manifest.getMainAttributes()::putValue);
        Path jar = Files.createTempFile(folder, "words ", ".jar");
        try (JarOutputStream out = new JarOutputStream(Files.newOutputStream(jar), manifest)) {
            out.putNextEntry(new JarEntry("org/example/words/version"));
            out.write(version.getBytes(UTF_8));
        }
        return jar;
    }

    Request<String> send(Object... words) {
        String command = Stream.of(words).map(String::valueOf).collect(Collectors.joining(" "));
        return client.submit(command.getBytes(UTF_8), answer -> new String(answer, UTF_8));
    }

    String ask(Object... words) {
        return send(words).await(Await.DEADLINE);
    }
}
