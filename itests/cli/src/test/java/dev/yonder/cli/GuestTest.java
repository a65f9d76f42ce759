package dev.yonder.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.Yonder;
import dev.yonder.harness.Command.Result;
import dev.yonder.window.Window;
import java.io.IOException;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.Security;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TimeZone;
import java.util.TreeMap;
import java.util.jar.Attributes;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.slf4j.ILoggerFactory;
import org.slf4j.IMarkerFactory;
import org.slf4j.LoggerFactory;
import org.slf4j.helpers.BasicMarkerFactory;
import org.slf4j.helpers.NOPMDCAdapter;
import org.slf4j.spi.MDCAdapter;
import org.slf4j.spi.SLF4JServiceProvider;

/** Yonder inside somebody else's program. */
final class GuestTest extends SandboxTest {
    static final class Host {
        private static List<Object> globalState() {
            return Arrays.asList(
                    Locale.getDefault(),
                    TimeZone.getDefault(),
                    new TreeMap<>(System.getProperties()),
                    System.out,
                    System.err,
                    System.in,
                    List.of(Security.getProviders()),
                    Thread.getDefaultUncaughtExceptionHandler(),
                    Thread.currentThread().getContextClassLoader());
        }

        static void main() {
            List<Object> before = globalState();
            try (Yonder yonder = Yonder.builder().set("log.level", "info").join();
                    Window _ = Window.allocate(yonder.world(), Long.BYTES)) {
                assertThat(globalState()).isEqualTo(before);
                // Both can be set once only.
                URL.setURLStreamHandlerFactory(_ -> null);
                System.setProperty("slf4j.provider", OwnLog.class.getName());
                LoggerFactory.getLogger("host").info("its own line");
            }
        }
    }

    /** Prints to standard output. */
    public static final class OwnLog implements SLF4JServiceProvider {
        @Override
        public ILoggerFactory getLoggerFactory() {
            return name -> (org.slf4j.Logger) java.lang.reflect.Proxy.newProxyInstance(
                    getClass().getClassLoader(), new Class<?>[] {org.slf4j.Logger.class}, (_, method, arguments) -> {
                        if (method.getName().equals("info")) {
                            IO.println(name + ": " + Arrays.deepToString(arguments));
                        }
                        return method.getReturnType() == boolean.class ? true : null;
                    });
        }

        @Override
        public IMarkerFactory getMarkerFactory() {
            return new BasicMarkerFactory();
        }

        @Override
        public MDCAdapter getMDCAdapter() {
            return new NOPMDCAdapter();
        }

        @Override
        public String getRequestedApiVersion() {
            return "2.0.99";
        }

        @Override
        public void initialize() {}
    }

    @Test
    void shouldChangeNoGlobalState() {
        Result result =
                sandbox.startProgram(Map.of(), java(Host.class)).awaitExit().succeeded();

        assertThat(result.out()).isEqualTo("host: [its own line]\n");
        assertThat(result.err())
                .contains("yonder: rank 0: info: rank 0 has joined")
                .doesNotContain("its own line");
    }

    @Test
    void shouldLogThroughTheProgramsProvider() throws IOException {
        Path services = Files.createDirectories(sandbox.directory().resolve("own/META-INF/services"));
        Files.writeString(services.resolve(SLF4JServiceProvider.class.getName()), OwnLog.class.getName());
        List<String> line = java(Host.class);
        line.set(line.size() - 2, line.get(line.size() - 2) + ":own");

        Result result = sandbox.startProgram(Map.of(), line).awaitExit().succeeded();

        assertThat(result.out()).containsPattern("dev.yonder.core.*has joined");
        assertThat(result.err()).isEmpty();
    }

    @Test
    void shouldRunFromAJarWhoseManifestHasTheEntries() throws IOException {
        Manifest manifest = new Manifest();
        Attributes entries = manifest.getMainAttributes();
        entries.putValue("Manifest-Version", "1.0");
        entries.putValue("Main-Class", PlainClassPathTest.NeverCloses.class.getName());
        entries.putValue("Add-Opens", "java.base/jdk.internal.misc");
        entries.putValue("Enable-Native-Access", "ALL-UNNAMED");
        try (Stream<Path> jars = Files.list(Distribution.LIB)) {
            entries.putValue(
                    "Class-Path",
                    Stream.concat(
                                    jars.filter(jar -> jar.toString().endsWith(".jar")),
                                    Stream.of(Path.of("target/test-classes")))
                            .map(path -> path.toAbsolutePath().toUri().toString())
                            .collect(Collectors.joining(" ")));
        }
        new JarOutputStream(Files.newOutputStream(sandbox.directory().resolve("app.jar")), manifest).close();

        Result result = sandbox.startProgram(Map.of(), List.of(java(Host.class).getFirst(), "-jar", "app.jar"))
                .awaitExit();

        assertThat(result.succeeded().out()).isEqualTo("size 1\n");
        // A manifest cannot turn off the JDK's warning about Felix.
        assertThat(result.err().lines()).allMatch(line -> line.matches("WARNING: .*(sun.misc.Unsafe|felix).*"));
    }
}
