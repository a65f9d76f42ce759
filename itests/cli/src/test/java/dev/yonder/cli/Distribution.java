package dev.yonder.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Checkout;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;

/** The built distribution, and bundles made against it as somebody outside the project would. */
final class Distribution {
    static final Path LIB = Checkout.root().resolve("launcher/target/dist/yonder/lib");
    static final String UNIX_BUNDLE = "org.example.unix";

    private Distribution() {}

    /** Compiles a source of the test resources against the OSGi framework and one jar of ours. */
    static Path compile(Path folder, String className, String library) throws IOException {
        Path classes = Files.createDirectories(folder.resolve(className));
        Path source = folder.resolve(className + ".java");
        try (InputStream in = Distribution.class.getResourceAsStream("/outside/" + className + ".java")) {
            Files.copy(in, source);
        }
        String classPath = LIB.resolve(library) + ":" + LIB.resolve("org.apache.felix.framework.jar");
        assertThat(ToolProvider.findFirst("javac")
                        .orElseThrow()
                        .run(
                                System.out,
                                System.err,
                                "-nowarn",
                                "-Xlint:none",
                                "-cp",
                                classPath,
                                "-d",
                                classes.toString(),
                                source.toString()))
                .isZero();
        return classes;
    }

    /** Packs the Unix transport, with these headers in place of its own. */
    static Path unixJar(Path classes, Map<String, String> changes) {
        Map<String, String> headers = new HashMap<>(Map.of(
                "Bundle-SymbolicName", UNIX_BUNDLE,
                "Bundle-Version", "1.0.0",
                "Bundle-Activator", "org.example.unix.UnixTransport",
                "Import-Package", "dev.yonder.spi,dev.yonder.spi.transport,org.osgi.framework"));
        headers.putAll(changes);
        return bundle(classes, headers);
    }

    static Path bundle(Path classes, Map<String, String> headers) {
        Manifest manifest = new Manifest();
        manifest.getMainAttributes().putValue("Manifest-Version", "1.0");
        manifest.getMainAttributes().putValue("Bundle-ManifestVersion", "2");
        headers.forEach(manifest.getMainAttributes()::putValue);
        try (Stream<Path> files = Files.walk(classes)) {
            Path jar = Files.createTempFile(classes.getParent(), "a bundle ", ".jar");
            try (JarOutputStream out = new JarOutputStream(Files.newOutputStream(jar), manifest)) {
                for (Path file : files.filter(Files::isRegularFile).toList()) {
                    out.putNextEntry(new JarEntry(classes.relativize(file).toString()));
                    Files.copy(file, out);
                }
            }
            return jar;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
