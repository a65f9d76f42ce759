package dev.yonder.harness;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.jar.Attributes;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A private folder and {@code YONDER_RUNTIME_DIR} in which commands run. Closing it, or the end of this JVM, kills what it
 * started and deletes the folder. Thread-safe.
 */
public final class Sandbox implements AutoCloseable {
    /** An option of {@code run} and {@code exec} for ranks that need the optimising compiler, as to count allocations. */
    public static final String OPTIMISED = "--jvm-option=-XX:TieredStopAtLevel=4";

    /** Most ranks are so short-lived that the optimising compiler and its profiles would take a third of their time. */
    private static final String RANK_OPTIONS =
            System.getProperty("yonder.test.jvmOptions", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC");

    private final Path directory;
    private final List<Command> commands = new CopyOnWriteArrayList<>();
    private final List<Socket> reservedPorts = new CopyOnWriteArrayList<>();
    private final Thread cleaner = new Thread(this::clean, "sandbox-cleaner");

    public Sandbox() {
        try {
            directory = Files.createTempDirectory("yonder-test");
            Files.createDirectory(
                    runtimeDirectory(),
                    PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        Runtime.getRuntime().addShutdownHook(cleaner);
    }

    /** Returns the commands' working directory, for the test's own files too. */
    public Path directory() {
        return directory;
    }

    public Path runtimeDirectory() {
        return directory.resolve("run");
    }

    /** Runs {@code ./yonder} to its end. */
    public Command.Result yonder(String... arguments) {
        return start(List.of(arguments)).awaitExit();
    }

    /** Starts {@code ./yonder}. */
    public Command start(List<String> arguments) {
        return start(Map.of(), arguments);
    }

    /** Starts {@code ./yonder} with more in its environment. */
    public Command start(Map<String, String> environment, List<String> arguments) {
        List<String> line = new ArrayList<>(arguments);
        line.addFirst(Checkout.root().resolve("yonder").toString());
        return startProgram(environment, line);
    }

    /** Starts any program, with this JVM's JDK as {@code JAVA_HOME}. */
    public Command startProgram(Map<String, String> environment, List<String> line) {
        ProcessBuilder builder = new ProcessBuilder(line).directory(directory.toFile());
        builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
        builder.environment().put("YONDER_RUNTIME_DIR", runtimeDirectory().toString());
        builder.environment().put("YONDER_NO_BUILD", "1");
        builder.environment().put("YONDER_JVM_OPTIONS", RANK_OPTIONS);
        builder.environment().putAll(environment);
        try {
            Command command = new Command(builder);
            commands.add(command);
            return command;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Starts a job as another launcher would: one {@code ./yonder exec ARGUMENTS} for each rank, in rank order. */
    public List<Command> exec(int size, List<String> arguments) {
        List<String> line = new ArrayList<>(arguments);
        line.addFirst("exec");
        return rankEnvironments(size).stream()
                .map(environment -> start(environment, line))
                .toList();
    }

    /** Returns the {@code YONDER_} variables of each rank of a new job on loopback. */
    public List<Map<String, String>> rankEnvironments(int size) {
        try {
            Path key = Files.writeString(
                    Files.createTempFile(directory, "job", ".key"),
                    UUID.randomUUID().toString());
            String root = reserveAddress();
            return IntStream.range(0, size)
                    .mapToObj(rank -> Map.of(
                            "YONDER_RANK", Integer.toString(rank),
                            "YONDER_SIZE", Integer.toString(size),
                            "YONDER_ROOT", root,
                            "YONDER_KEY_FILE", key.toString()))
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /**
     * Returns a loopback address that stays bound, without listening, until this closes. Linux then gives its port to nobody
     * who asks for any free one, and still lets rank 0 listen there by number.
     */
    public String reserveAddress() throws IOException {
        Socket holder = new Socket();
        reservedPorts.add(holder);
        holder.setReuseAddress(true);
        holder.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
        return holder.getLocalAddress().getHostAddress() + ":" + holder.getLocalPort();
    }

    /** Returns the last options and the PROGRAM that make {@code run} or {@code exec} start a class of the tests. */
    public List<String> program(Class<?> mainClass) {
        Manifest manifest = new Manifest();
        manifest.getMainAttributes().put(Attributes.Name.MANIFEST_VERSION, "1.0");
        manifest.getMainAttributes().put(Attributes.Name.MAIN_CLASS, mainClass.getName());
        try {
            Path jar = Files.createTempFile(directory, mainClass.getSimpleName(), ".jar");
            new JarOutputStream(Files.newOutputStream(jar), manifest).close();
            return List.of("--class-path", Checkout.testClassPath(), jar.toString());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        Runtime.getRuntime().removeShutdownHook(cleaner);
        clean();
    }

    private void clean() {
        commands.forEach(Command::close);
        try {
            for (Socket holder : reservedPorts) {
                holder.close();
            }
            deleteDirectory();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void deleteDirectory() throws IOException {
        if (!Files.exists(directory)) {
            return;
        }
        try (Stream<Path> files = Files.walk(directory)) {
            for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
                Files.deleteIfExists(file);
            }
        }
    }
}
