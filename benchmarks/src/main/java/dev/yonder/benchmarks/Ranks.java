package dev.yonder.benchmarks;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.launcher.embed.Scratch;
import dev.yonder.launcher.job.Job;
import dev.yonder.launcher.job.Launch;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.Writer;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A running job whose ranks take commands from a benchmark, and do not use Yonder's transports for that. Each rank has a
 * Unix socket, on which it sends its process id and then answers each line with a line. For one thread at a time.
 */
public final class Ranks implements AutoCloseable {
    private static final Duration EXIT_WAIT = Duration.ofSeconds(10);
    private static final Duration POLL = Duration.ofMillis(1);

    private final String name;
    private final Processes processes;
    private final List<Line> lines = new ArrayList<>();
    private final Set<Object> warmed = new HashSet<>();

    private @Nullable Job job;

    /** What was started. */
    public record Processes(BooleanSupplier isRunning, Runnable end) {}

    /** Starts the ranks, with the socket as their argument. */
    public interface Starter {
        Processes start(Path socket) throws IOException;
    }

    /** A rank's side of the commands. */
    public interface Handler {
        String answer(String[] words) throws IOException, InterruptedException;
    }

    private record Line(SocketChannel channel, BufferedReader in, Path threads) {}

    /** Returns once all ranks have connected. */
    public Ranks(String name, int size, Starter starter) throws IOException, InterruptedException {
        this.name = name;
        // Not in the runtime folder, whose path may be too long for a socket's.
        Path folder = Files.createTempDirectory("yonder");
        try (ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
            Path socket = folder.resolve("commands");
            folder.toFile().deleteOnExit();
            socket.toFile().deleteOnExit();
            server.bind(UnixDomainSocketAddress.of(socket), size).configureBlocking(false);
            processes = starter.start(socket);
            try {
                accept(server, size);
            } catch (IOException | InterruptedException e) {
                processes.end.run();
                throw e;
            }
        } finally {
            Scratch.delete(folder);
        }
    }

    /** Starts Yonder's ranks, with the socket as their last argument. What they print goes to standard error. */
    public static Ranks launch(String name, Launch launch, int size) throws IOException, InterruptedException {
        List<Job> started = new ArrayList<>();
        Ranks ranks = new Ranks(name, size, socket -> {
            launch.arguments(List.of(socket.toString())).onLine(System.err::println);
            started.add(launch.failFast().start(size));
            return new Processes(started.getFirst()::isRunning, started.getFirst()::close);
        });
        ranks.job = started.getFirst();
        return ranks;
    }

    /** Returns the job that {@link #launch} started. */
    public Job job() {
        return Objects.requireNonNull(job);
    }

    /** Runs in a rank: answers each command, split into words, and returns when the benchmark hangs up. */
    public static void serve(String socket, Handler handler) {
        try (SocketChannel line = SocketChannel.open(UnixDomainSocketAddress.of(socket))) {
            BufferedReader in = new BufferedReader(Channels.newReader(line, UTF_8));
            Writer out = Channels.newWriter(line, UTF_8);
            out.append(ProcessHandle.current().pid() + "\n").flush();
            for (String command = in.readLine(); command != null; command = in.readLine()) {
                out.append(handler.answer(command.split(" ", -1))).append('\n').flush();
            }
        } catch (IOException | InterruptedException | RuntimeException e) {
            // Unwinding would close windows, which waits for the other ranks.
            e.printStackTrace();
            System.exit(1);
        }
    }

    private void accept(ServerSocketChannel server, int size) throws IOException, InterruptedException {
        while (lines.size() < size) {
            SocketChannel channel = server.accept();
            if (channel != null) {
                BufferedReader in = new BufferedReader(Channels.newReader(channel, UTF_8));
                lines.add(new Line(channel, in, Path.of("/proc", answer(in), "task")));
            } else if (processes.isRunning.getAsBoolean()) {
                Thread.sleep(POLL.multipliedBy(10));
            } else {
                throw new IOException(name + " ended before it was ready");
            }
        }
    }

    /** Sends all ranks a command, and returns their answers in no particular order. */
    public List<String> ask(Object... words) throws IOException {
        String command = Stream.of(words).map(String::valueOf).collect(Collectors.joining(" ", "", "\n"));
        for (Line line : lines) {
            line.channel.write(UTF_8.encode(command));
        }
        List<String> answers = new ArrayList<>();
        for (Line line : lines) {
            answers.add(answer(line.in));
        }
        return answers;
    }

    private String answer(BufferedReader in) throws IOException {
        String answer = in.readLine();
        if (answer == null) {
            throw new IOException(name + " failed");
        }
        return answer;
    }

    /** Returns the numbers of an answer. */
    public static LongStream numbers(String answer) {
        return Stream.of(answer.split("[ \t]", -1))
                .filter(word -> !word.isEmpty())
                .mapToLong(Long::parseLong);
    }

    /** Records that the job has warmed up for a kind of step, and says whether it is the first time. */
    public boolean markWarm(Object kind) {
        return warmed.add(kind);
    }

    /** Waits until no thread of the job wants a core, so that its JIT or collector takes none from the next round. */
    public void awaitRest(long mostNanos) throws InterruptedException {
        long start = System.nanoTime();
        while (lines.stream().anyMatch(line -> anyRuns(line.threads)) && System.nanoTime() - start < mostNanos) {
            Thread.sleep(POLL);
        }
    }

    private static boolean anyRuns(Path threads) {
        String[] ids = threads.toFile().list();
        for (String id : ids == null ? new String[0] : ids) {
            try {
                String stat = Files.readString(threads.resolve(id, "stat"), ISO_8859_1);
                if (stat.startsWith(") R", stat.lastIndexOf(')'))) {
                    return true;
                }
            } catch (IOException _) {
                // The thread has ended.
            }
        }
        return false;
    }

    @Override
    public String toString() {
        return name;
    }

    /** Tells the ranks that no more commands come. */
    void hangUp() throws IOException {
        for (Line line : lines) {
            line.channel.close();
        }
    }

    /** Lets the ranks leave by themselves, as a recording in their JVMs needs, and then ends what is left. */
    @Override
    public void close() throws IOException {
        try {
            hangUp();
            long start = System.nanoTime();
            while (processes.isRunning.getAsBoolean() && System.nanoTime() - start < EXIT_WAIT.toNanos()) {
                LockSupport.parkNanos(POLL.toNanos());
            }
        } finally {
            processes.end.run();
        }
    }
}
