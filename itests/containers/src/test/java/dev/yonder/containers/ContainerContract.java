package dev.yonder.containers;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Checkout;
import dev.yonder.harness.Command;
import dev.yonder.harness.Sandbox;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** What holds in every container: it is rank 1 of a job whose rank 0 is a plain program. */
abstract class ContainerContract {
    static final Path DISTRIBUTION = Checkout.root().resolve("launcher/target/dist/yonder");
    static final Path KAR = DISTRIBUTION.resolve("karaf/yonder.kar");
    static final Path DOWNLOADS = Path.of("target/containers").toAbsolutePath();

    private static final String SHM = "dev.yonder.transport.shm";
    private static final String TCP = "dev.yonder.transport.tcp";

    final Sandbox sandbox = new Sandbox();
    private Command container;
    /** How much of the container's output earlier waits have used. */
    private int seen;

    /** Starts the container with the KAR's bundles, and this text as {@code dev.yonder.cfg}. */
    abstract Command start(String configuration) throws IOException;

    /** Installs and starts an application. */
    abstract void deploy(Path jar) throws IOException;

    /** Checks the container's own log, after it has ended. */
    abstract void checkLog(Command.Result result) throws IOException;

    @AfterEach
    void closeSandbox() {
        sandbox.close();
    }

    @Test
    void shouldServeTwoApplicationsThroughSwapsAndOutliveOne() throws IOException {
        List<Map<String, String>> ranks = sandbox.rankEnvironments(2);
        container = start("job.name = mixed\njob.rank = 1\njob.size = 2\njob.root = %s\njob.keyFile = %s\n"
                .formatted(ranks.getLast().get("YONDER_ROOT"), ranks.getLast().get("YONDER_KEY_FILE")));
        deploy(application("first"));
        String program =
                Path.of("src/test/resources/TicketDesk.java").toAbsolutePath().toString();
        Command desk = sandbox.start(ranks.getFirst(), List.of("exec", "--job", "mixed", program));
        type(desk, "open first");
        awaitNext("first is at \\d+ on shm");
        type(desk, "open second");
        deploy(application("second"));
        awaitNext("second is at \\d+ on shm");

        type("bundle:stop " + SHM);
        awaitNext("first is at \\d+ on tcp", "second is at \\d+ on tcp");
        // The container stops the only transport before it starts the new one, and the applications only pause.
        type("bundle:update " + TCP + " " + bundleInKar("yonder-transport-tcp").toUri());
        type("bundle:start " + SHM);
        awaitNext("first is at \\d+ on shm", "second is at \\d+ on shm");
        sandbox.yonder("ctl", "mixed", "update", "transport-shm").succeeded();
        assertThat(sandbox.yonder("ctl", "mixed", "routes").succeeded().out())
                .containsPattern("(?m)^ +1 +0 +shm +yes +up");

        type(desk, "close first");
        type("bundle:stop first");
        awaitNext("first took \\d+");
        awaitNext("second is at \\d+ on shm");

        type(desk, "close second");
        type("bundle:stop second");
        awaitNext("second took \\d+");
        desk.process().getOutputStream().close();
        type("system:shutdown -f");
        desk.awaitExit().succeeded();
        checkLog(container.awaitExit().succeeded());
        assertThat(sandbox.runtimeDirectory()).isEmptyDirectory();
    }

    /** Types a command at the container's console. */
    void type(String line) throws IOException {
        type(container, line);
    }

    static void type(Command command, String line) throws IOException {
        command.process().getOutputStream().write((line + "\n").getBytes(UTF_8));
        command.process().getOutputStream().flush();
    }

    /** Unpacks the KAR unless it is, and returns its jars. */
    List<Path> bundlesInKar() throws IOException {
        Path repository = sandbox.directory().resolve("repository");
        if (!Files.exists(repository)) {
            sandbox.startProgram(Map.of(), List.of(jdkTool("jar"), "xf", KAR.toString()))
                    .awaitExit()
                    .succeeded();
        }
        try (Stream<Path> files = Files.walk(repository)) {
            return files.filter(file -> file.toString().endsWith(".jar"))
                    .sorted()
                    .toList();
        }
    }

    static String jdkTool(String name) {
        return Path.of(System.getProperty("java.home"), "bin", name).toString();
    }

    private Path bundleInKar(String artifact) throws IOException {
        return bundlesInKar().stream()
                .filter(jar -> jar.getFileName().toString().startsWith(artifact))
                .findFirst()
                .orElseThrow();
    }

    /** Waits for lines that the container prints after those of the last wait. */
    private void awaitNext(String... patterns) {
        for (String pattern : patterns) {
            container.awaitWhileRunning(
                    "the container prints " + pattern,
                    () -> Pattern.compile(pattern).matcher(container.out()).find(seen));
        }
        seen = container.out().length();
    }

    /** Packs this module's bundle under a name of its own. */
    private Path application(String name) throws IOException {
        Path classes = Path.of("target/classes");
        Manifest manifest;
        try (InputStream in = Files.newInputStream(classes.resolve("META-INF/MANIFEST.MF"))) {
            manifest = new Manifest(in);
        }
        manifest.getMainAttributes().putValue("Bundle-SymbolicName", name);
        Path jar = sandbox.directory().resolve(name + ".jar");
        try (JarOutputStream out = new JarOutputStream(Files.newOutputStream(jar), manifest);
                Stream<Path> files = Files.walk(classes)) {
            for (Path file : files.filter(file -> Files.isRegularFile(file) && !file.endsWith("MANIFEST.MF"))
                    .toList()) {
                out.putNextEntry(new JarEntry(classes.relativize(file).toString()));
                Files.copy(file, out);
            }
        }
        return jar;
    }
}
