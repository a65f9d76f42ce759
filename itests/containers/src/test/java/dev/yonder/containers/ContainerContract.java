package dev.yonder.containers;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Await;
import dev.yonder.harness.Checkout;
import dev.yonder.harness.Command;
import dev.yonder.harness.Processes;
import dev.yonder.harness.Sandbox;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.HashMap;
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
    private static final Path CLASSES = Path.of("target/classes");
    static final Path DOWNLOADS = Path.of("target/containers").toAbsolutePath();

    final Sandbox sandbox = new Sandbox();
    Command container;
    /** How much of the container's output earlier waits have used. */
    private int seen;

    /** Starts the container with the KAR's bundles, and this text as {@code dev.yonder.cfg}. */
    abstract Command start(String configuration) throws IOException;

    /** Starts the container again, as {@link #start} has left it. */
    abstract Command launch() throws IOException;

    /** Asks the container for an orderly stop. */
    abstract void stop();

    /** Returns the folder whose jars the container installs, updates and uninstalls by its own rules. */
    abstract Path deployFolder();

    /** Checks the container's own log, after it has ended. */
    abstract void checkLog(Command.Result result, String... absent) throws IOException;

    @AfterEach
    void closeSandbox() {
        sandbox.close();
    }

    @Test
    void shouldServeTwoApplicationsThroughSwapsAndOutliveOne() throws IOException {
        Command desk = startJob();
        type(desk, "open first");
        awaitNext("first is at \\d+ on shm");
        type(desk, "open second");
        deployApplication("second");
        awaitNext("second is at \\d+ on shm");

        swapTransports();
        offload();

        type(desk, "close first");
        Files.delete(deployFolder().resolve("first.jar"));
        awaitNext("first took \\d+");
        awaitNext("second is at \\d+ on tcp");

        type(desk, "close second");
        Files.delete(deployFolder().resolve("second.jar"));
        awaitNext("second took \\d+");
        desk.process().getOutputStream().close();
        stop();
        assertThat(desk.awaitExit().succeeded().out()).isEmpty();
        checkLog(container.awaitExit(), "NO_BACKEND");
        assertThat(sandbox.runtimeDirectory()).isEmptyDirectory();
    }

    @Test
    void shouldStopBundlesWithoutTheirPeersHelpAndTellThePeers() throws IOException {
        Command desk = startJob();
        type(desk, "open first");
        type(desk, "watch first");
        desk.awaitLine("watches first"::equals);

        // The old version's thread is in Window.close when its bundle stops.
        Map<String, String> newer = new HashMap<>(application("first", "TicketTaker"));
        newer.put("Bundle-Version", "2.0.0");
        deploy(pack(CLASSES, "first", Map.of(), newer));
        awaitNext("first took \\d+");
        assertThat(desk.awaitLine(line -> line.startsWith("watch first gets")))
                .endsWith("REVOKED: the bundle first of rank 1 has stopped");
        type(desk, "close first");
        type(desk, "open first");
        awaitNext("first is at \\d+ on shm");

        deploy(pack(CLASSES, "waiter", Map.of(), application("waiter", "Waiter")));
        type(desk, "stall");
        List<String> threads =
                List.of("barrier", "async", "receive", "any", "lock", "notification", "behind", "posted");
        container.awaitWhileRunning(
                "all its threads wait",
                () -> ctl("waits")
                        .out()
                        .lines()
                        .map(row -> row.strip().split(" +", -1)[1])
                        .toList()
                        .containsAll(threads));
        Files.delete(deployFolder().resolve("waiter.jar"));
        awaitNext("the waiter has stopped");
        assertThat(container.out().lines())
                .containsAll(
                        threads.stream().map(name -> name + " ends with CLOSED").toList());
        type(desk, "meet");
        assertThat(desk.awaitLine(line -> line.startsWith("meet gets")))
                .contains("COLLECTIVE_MISMATCH", "the bundle waiter of rank 1 has stopped");
        awaitNext("first is at \\d+ on shm");
        assertThat(desk.out())
                .contains("its last message was 42")
                .doesNotContain("close first gets", "open first gets");

        // The receive that the waiter posted has not taken the message.
        deploy(pack(CLASSES, "heir", Map.of(), application("heir", "Heir")));
        awaitNext("the heir receives 42");
    }

    /** With this grace period, an application that lost its transport first would hang the stop. */
    @Test
    void shouldPreferTheNewestTransportAndStopCleanlyThoughItCameLast() throws IOException {
        Command desk = startJob("core.grace = 1h");
        type(desk, "open first");
        awaitNext("first is at \\d+ on shm");
        awaitList("transport-verbs +ACTIVE");

        deployTransport("shm", "shm-new", "0.10.0");
        awaitList(
                "transport-shm +ACTIVE +0.10.0 +yes +serving",
                "transport-shm +ACTIVE +0.1.0.SNAPSHOT +yes +superseded");
        deployTransport("shm", "shm-old", "0.9.0");
        awaitList("transport-shm +ACTIVE +0.10.0 +yes +serving", "transport-shm +ACTIVE +0.9.0 +yes +superseded");
        assertThat(ctl("uninstall", "transport-shm").err())
                .contains("0.9.0 (bundle " + idOf("0.9.0"), "give the bundle's id");

        ctl("stop", idOf("0.10.0")).succeeded();
        awaitList("transport-shm +ACTIVE +0.9.0 +yes +serving");
        ctl("stop", "transport-shm").succeeded();
        awaitNext("first is at \\d+ on tcp");
        ctl("start", idOf("0.10.0")).succeeded();
        ctl("uninstall", "transport-tcp").succeeded();
        awaitNext("first is at \\d+ on shm");

        type(desk, "watch first");
        desk.awaitLine("watches first"::equals);
        stop();
        Command.Result result = container.awaitExit();
        assertThat(result.out()).containsPattern("first took \\d+");
        checkLog(result, "NO_BACKEND", "last of its kind");
        assertThat(desk.awaitLine(line -> line.startsWith("watch first gets"))).contains("REVOKED");
        desk.process().getOutputStream().close();
        assertThat(desk.awaitExit().succeeded().err()).doesNotContain("NO_BACKEND");
        assertThat(sandbox.runtimeDirectory()).isEmptyDirectory();
    }

    private void awaitList(String... patterns) {
        container.awaitWhileRunning("ctl lists " + List.of(patterns), () -> {
            String list = ctl("list").out();
            return Stream.of(patterns)
                    .allMatch(pattern -> Pattern.compile(pattern).matcher(list).find());
        });
    }

    private String idOf(String shmVersion) {
        return Pattern.compile("(\\d+) +transport-shm +\\w+ +" + Pattern.quote(shmVersion))
                .matcher(ctl("list").out())
                .results()
                .findFirst()
                .orElseThrow()
                .group(1);
    }

    /** Under core.onSilence=cut, a container that is frozen for long is voted out. */
    @Test
    void shouldDrawTicketsAgainAfterAKillAndAfterBeingVotedOut() throws IOException {
        Map<String, String> zero = sandbox.rankEnvironments(2).getFirst();
        String timeout = 2 * Long.getLong("yonder.test.silence", 3) + "s";
        container = start("job.rank = 1\njob.size = 2\njob.root = %s\njob.keyFile = %s\ncore.onSilence = cut\n"
                .formatted(zero.get("YONDER_ROOT"), zero.get("YONDER_KEY_FILE")));
        deploy(pack(CLASSES, "drawer", Map.of(), application("drawer", "TicketDrawer")));
        String program = Path.of("src/test/resources/RegroupingDesk.java")
                .toAbsolutePath()
                .toString();
        Command desk = sandbox.start(
                zero, List.of("exec", "--set", "core.onSilence=cut", "--set", "core.timeout=" + timeout, program));
        awaitNext("drew ticket 0");

        container.close();
        desk.awaitLine("regroups after 1 tickets"::equals);
        container = launch();
        seen = 0;
        awaitNext("drew ticket 1");

        Processes.freeze(container.process().toHandle());
        desk.awaitLine("regroups after 2 tickets"::equals);
        Processes.thaw(container.process().toHandle());
        awaitNext("drew ticket 2");
    }

    /** The container comes first, and has an application that waits for the job. Returns rank 0. */
    Command startJob(String... settings) throws IOException {
        Map<String, String> zero = sandbox.rankEnvironments(2).getFirst();
        container = start("job.name = mixed\njob.rank = 1\njob.size = 2\njob.root = %s\njob.keyFile = %s\n"
                        .formatted(zero.get("YONDER_ROOT"), zero.get("YONDER_KEY_FILE"))
                + String.join("\n", settings));
        deployApplication("first");
        String program =
                Path.of("src/test/resources/TicketDesk.java").toAbsolutePath().toString();
        return sandbox.start(zero, List.of("exec", "--job", "mixed", program));
    }

    private void swapTransports() throws IOException {
        List<String> shipped = bundlesInKar().stream()
                .filter(jar -> jar.getFileName().toString().startsWith("yonder-"))
                .map(jar -> jar.getFileName().toString().replaceAll("^yonder-|-\\d.*", ""))
                .toList();
        assertThat(shipped).contains("core", "transport-verbs", "support-workers");
        container.awaitWhileRunning(
                "every feature is installed, and these are active: " + shipped,
                () -> activeBundles().containsAll(shipped));
        ctl("update", "transport-tcp").succeeded();
        ctl("uninstall", "transport-shm").succeeded();
        awaitBothOn("tcp");
        deployTransport("shm", "0.1.1");
        awaitBothOn("shm");

        // The container stops the only transport before it starts the new one, and the applications just pause.
        ctl("stop", "transport-tcp").succeeded();
        deployTransport("shm", "0.1.2");
        container.awaitWhileRunning(
                "shm is updated", () -> ctl("list").out().matches("(?s).*transport-shm +ACTIVE +0.1.2.*"));
        seen = container.out().length();
        awaitBothOn("shm");

        ctl("start", "transport-tcp").succeeded();
        Files.delete(deployFolder().resolve("shm.jar"));
        awaitBothOn("tcp");
    }

    /** The worker's class path lies in the container's own folder, so no distribution is needed. */
    private void offload() throws IOException {
        Map<String, Path> plugins = new HashMap<>();
        for (String name : List.of("first", "second")) {
            plugins.put(
                    "plugins/" + name + ".jar",
                    pack(
                            CLASSES,
                            "greeter-" + name,
                            Map.of(),
                            Map.of(
                                    "Bundle-SymbolicName", "greeter",
                                    "Bundle-Version", name.equals("first") ? "1.0.0" : "2.0.0",
                                    "Bundle-Activator", "dev.yonder.containers.plugin.Greeter",
                                    "Service-Component", "",
                                    "Yonder-Plugin", "greeter;version=1")));
        }
        deploy(pack(CLASSES, "offloader", plugins, application("offloader", "Offloader")));
        String line = container.awaitLine(printed -> printed.startsWith("process "));
        assertThat(line).endsWith(" says 1.0.0, then 2.0.0, and echoes 7");
        ProcessHandle worker =
                ProcessHandle.of(Long.parseLong(line.split(" ", -1)[1])).orElseThrow();
        ProcessHandle service = worker.parent().orElseThrow();
        assertThat(Files.readString(Path.of("/proc/" + worker.pid() + "/cmdline")))
                .contains(sandbox.directory().toString())
                .doesNotContain(Checkout.root().toString());

        Files.delete(deployFolder().resolve("offloader.jar"));
        Await.until("the worker and its service end", () -> Processes.hasEnded(worker) && Processes.hasEnded(service));
    }

    Command.Result ctl(String... action) {
        return sandbox.start(Stream.concat(Stream.of("ctl", "mixed", "--rank", "1"), Stream.of(action))
                        .toList())
                .awaitExit();
    }

    private List<String> activeBundles() {
        return Pattern.compile("(\\S+) +ACTIVE")
                .matcher(ctl("list").out())
                .results()
                .map(row -> row.group(1))
                .toList();
    }

    private void awaitBothOn(String transport) {
        awaitNext("first is at \\d+ on " + transport, "second is at \\d+ on " + transport);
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

    /** Waits for lines that the container prints after those of the last wait. */
    void awaitNext(String... patterns) {
        for (String pattern : patterns) {
            container.awaitWhileRunning(
                    "the container prints " + pattern,
                    () -> Pattern.compile(pattern).matcher(container.out()).find(seen));
        }
        seen = container.out().length();
    }

    void deployApplication(String name) throws IOException {
        deploy(pack(CLASSES, name, Map.of(), application(name, "TicketTaker")));
    }

    private static Map<String, String> application(String name, String component) {
        return Map.of(
                "Bundle-SymbolicName",
                name,
                "Service-Component",
                "OSGI-INF/dev.yonder.containers.app." + component + ".xml");
    }

    private void deployTransport(String name, String version) throws IOException {
        deployTransport(name, name, version);
    }

    private void deployTransport(String name, String file, String version) throws IOException {
        Path jar = bundlesInKar().stream()
                .filter(path -> path.getFileName().toString().startsWith("yonder-transport-" + name))
                .findFirst()
                .orElseThrow();
        try (FileSystem entries = FileSystems.newFileSystem(jar)) {
            deploy(pack(entries.getPath("/"), file, Map.of(), Map.of("Bundle-Version", version)));
        }
    }

    /** Packs a bundle's files, with more entries and some headers changed. */
    private Path pack(Path classes, String name, Map<String, Path> entries, Map<String, String> headers)
            throws IOException {
        Manifest manifest;
        try (InputStream in = Files.newInputStream(classes.resolve("META-INF/MANIFEST.MF"))) {
            manifest = new Manifest(in);
        }
        headers.forEach(manifest.getMainAttributes()::putValue);
        Path jar = sandbox.directory().resolve(name + ".jar");
        try (JarOutputStream out = new JarOutputStream(Files.newOutputStream(jar), manifest);
                Stream<Path> files = Files.walk(classes)) {
            for (Path file : files.filter(file -> Files.isRegularFile(file) && !file.endsWith("MANIFEST.MF"))
                    .toList()) {
                out.putNextEntry(new JarEntry(classes.relativize(file).toString()));
                Files.copy(file, out);
            }
            for (Map.Entry<String, Path> entry : entries.entrySet()) {
                out.putNextEntry(new JarEntry(entry.getKey()));
                Files.copy(entry.getValue(), out);
            }
        }
        return jar;
    }

    private void deploy(Path jar) throws IOException {
        Files.move(jar, deployFolder().resolve(jar.getFileName()), StandardCopyOption.ATOMIC_MOVE);
    }
}
