package dev.yonder.benchmarks.compare;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.launcher.embed.Scratch;
import java.io.BufferedReader;
import java.io.IOException;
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
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A running job that takes the orders of {@code rma.Orders}: Yonder's, Open MPI's or a floor's. For one thread. */
final class Ranks implements AutoCloseable {
    private static final Duration EXIT_WAIT = Duration.ofSeconds(10);
    private static final Duration POLL = Duration.ofMillis(1);

    private final String name;
    private final Processes processes;
    private final List<Line> lines = new ArrayList<>();
    private final Set<Object> warmed = new HashSet<>();

    /** What was started. */
    record Processes(BooleanSupplier isRunning, Runnable end) {}

    /** Starts the ranks, with the socket as their argument. */
    interface Starter {
        Processes start(Path socket) throws IOException;
    }

    private record Line(SocketChannel channel, BufferedReader in, Path threads) {}

    /** Returns once all ranks take orders. */
    Ranks(String name, int size, Starter starter) throws IOException, InterruptedException {
        this.name = name;
        // Not in the runtime folder, whose path may be too long for a socket's.
        Path folder = Files.createTempDirectory("yonder");
        try (ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
            Path socket = folder.resolve("orders");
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

    /** Gives all ranks an order, and returns their answers in no particular order. */
    List<String> ask(Object... words) throws IOException {
        String order = Stream.of(words).map(String::valueOf).collect(Collectors.joining(" ", "", "\n"));
        for (Line line : lines) {
            line.channel.write(UTF_8.encode(order));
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

    /** Records that the job has warmed up for a kind of step, and says whether it is the first time. */
    boolean markWarm(Object kind) {
        return warmed.add(kind);
    }

    /** Waits until no thread of the job wants a core, so that its JIT or collector takes none from the next turn. */
    void awaitRest(long mostNanos) throws InterruptedException {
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

    /** Lets the ranks leave by themselves, as a recording in their JVMs needs, and then ends what is left. */
    @Override
    public void close() throws IOException {
        try {
            for (Line line : lines) {
                line.channel.close();
            }
            long start = System.nanoTime();
            while (processes.isRunning.getAsBoolean() && System.nanoTime() - start < EXIT_WAIT.toNanos()) {
                LockSupport.parkNanos(POLL.toNanos());
            }
        } finally {
            processes.end.run();
        }
    }
}
