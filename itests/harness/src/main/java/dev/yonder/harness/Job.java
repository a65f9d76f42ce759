package dev.yonder.harness;

import dev.yonder.Yonder;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A job whose ranks have joined and run the steps that the test sends. The ranks are processes under {@code ./yonder run},
 * or members in this JVM. Ranks are world ranks. A step that throws fails the test with its stack trace, and one that hangs
 * with thread dumps. Closing stops what is left.
 */
public final class Job implements AutoCloseable {
    /** The name of a job of processes. */
    public static final String NAME = "test";

    private static final boolean ONLY_PROCESSES = Boolean.getBoolean("yonder.test.processes");

    /** How long the other ranks get to finish once one has failed. */
    private static final Duration AFTER_FAILURE = Duration.ofSeconds(5);

    private final Sandbox sandbox;
    private final String name;
    private final List<RankRunner> ranks = new CopyOnWriteArrayList<>();

    // A job has exactly one of these: the command of its processes, or the call of Yonder.Builder.run.
    private final @Nullable Command launcher;
    private final @Nullable Task run;

    /** Starts one command of which all ranks descend. */
    public interface Launcher {
        /** Takes the last arguments of {@code run} or {@code exec}. */
        Command start(Sandbox sandbox, List<String> program) throws IOException;
    }

    private Job(Sandbox sandbox, int size, Launcher how) throws IOException {
        this.sandbox = sandbox;
        name = NAME;
        run = null;
        List<String> line = new ArrayList<>(List.of("--job", NAME));
        line.add("--jvm-option=-Dyonder.test.deadline=" + Await.DEADLINE.toSeconds());
        line.addAll(sandbox.program(RankAgent.class));
        line.add(sandbox.directory().toString());
        try (ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
            server.bind(UnixDomainSocketAddress.of(sandbox.directory().resolve(RankAgent.SOCKET)), size);
            server.configureBlocking(false);
            Command started = how.start(sandbox, line);
            launcher = started;
            started.awaitWhileRunning(size + " ranks have joined", () -> accept(server, started) == size);
        }
        ranks.sort(Comparator.comparingInt(RankRunner::rank));
    }

    private Job(int size, Yonder.Builder builder) {
        sandbox = new Sandbox();
        // Members in test JVMs share one runtime folder.
        name = NAME + "-" + UUID.randomUUID();
        launcher = null;
        run = Task.start(() -> builder.set("job.name", name).run(size, yonder -> {
            InJvmRank rank = new InJvmRank(yonder, sandbox.directory());
            ranks.add(rank);
            rank.awaitHangUp();
        }));
    }

    /**
     * Starts the ranks in this JVM with these {@code KEY=VALUE} settings, and waits until all have joined. They share its
     * options, static fields and standard error. {@code -Dyonder.test.processes} makes them processes all the same.
     */
    public static Job startInJvm(int size, String... settings) {
        if (ONLY_PROCESSES) {
            return start(size, asOptions(settings).toArray(String[]::new));
        }
        Yonder.Builder builder = Yonder.builder();
        Stream.of(settings).map(setting -> setting.split("=", 2)).forEach(pair -> builder.set(pair[0], pair[1]));
        Job job = new Job(size, builder);
        try {
            job.awaitMembers(size);
            return job;
        } catch (RuntimeException | AssertionError e) {
            job.close();
            throw new AssertionError("the job did not start: " + e.getMessage(), e);
        }
    }

    static Stream<String> asOptions(String... settings) {
        return Stream.of(settings).flatMap(setting -> Stream.of("--set", setting));
    }

    private void awaitMembers(int size) {
        if (!Await.within(Await.DEADLINE, () -> ranks.size() == size || run().isDone())) {
            throw hang("waited in vain until " + size + " ranks have joined");
        }
        if (run().isDone()) {
            run().join();
        }
        ranks.sort(Comparator.comparingInt(RankRunner::rank));
    }

    /** Starts a process for each rank with these options of {@code run}, and waits until all have joined. */
    public static Job start(int size, String... options) {
        return startBehind(List.of(), size, options);
    }

    /** As {@link #start}, with {@code ./yonder run} as the last arguments of a command that ends by executing them. */
    public static Job startBehind(List<String> wrapper, int size, String... options) {
        return startBy(size, (sandbox, program) -> {
            List<String> line = new ArrayList<>(wrapper);
            line.addAll(List.of(Checkout.root().resolve("yonder").toString(), "run", "-n", Integer.toString(size)));
            line.addAll(List.of(options));
            line.addAll(program);
            return sandbox.startProgram(Map.of(), line);
        });
    }

    /** Has any launcher start the ranks, and waits until all have joined. */
    public static Job startBy(int size, Launcher how) {
        Sandbox sandbox = new Sandbox();
        try {
            return new Job(sandbox, size, how);
        } catch (IOException | RuntimeException | AssertionError e) {
            sandbox.close();
            throw new AssertionError("the job did not start: " + e.getMessage(), e);
        }
    }

    private int accept(ServerSocketChannel server, Command started) {
        try {
            for (SocketChannel channel = server.accept(); channel != null; channel = server.accept()) {
                ranks.add(new RankProcess(new Line(channel), started));
            }
            return ranks.size();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public Sandbox sandbox() {
        return sandbox;
    }

    /** Returns the {@code run} command, whose output has that of the ranks. */
    public Command launcher() {
        return Objects.requireNonNull(launcher, "a job in this JVM has no launcher");
    }

    private Task run() {
        return Objects.requireNonNull(run);
    }

    public ProcessHandle process(int rank) {
        if (ranks.get(rank) instanceof RankProcess remote) {
            return remote.process();
        }
        throw new IllegalStateException("a rank in this JVM has no process of its own");
    }

    /** Says whether the ranks are members in this JVM, and not processes. */
    public boolean isInJvm() {
        return launcher == null;
    }

    /** Kills a rank's process, or abandons its member in this JVM. */
    public void crash(int rank) {
        ranks.get(rank).crash();
    }

    /** Returns the ranks that have not ended. */
    public List<Integer> live() {
        return IntStream.range(0, ranks.size())
                .filter(rank -> !ranks.get(rank).hasEnded())
                .boxed()
                .toList();
    }

    /** Starts a step on a thread of its own in the rank. Give the result to {@link #await}. */
    public CompletableFuture<?> begin(int rank, Step step) {
        return ranks.get(rank).submit(self -> {
            step.run(self);
            return true;
        });
    }

    /** Starts a step in each of the ranks. */
    public List<CompletableFuture<?>> begin(Collection<Integer> chosen, Step step) {
        return chosen.stream()
                .<CompletableFuture<?>>map(rank -> begin(rank, step))
                .toList();
    }

    /** Runs a step in one rank. */
    public void on(int rank, Step step) {
        await(List.of(begin(rank, step)));
    }

    /** Runs a step in the ranks, side by side. */
    public void on(Collection<Integer> chosen, Step step) {
        await(begin(chosen, step));
    }

    /** Runs a step in every live rank, side by side. */
    public void onAll(Step step) {
        on(live(), step);
    }

    /** Runs a query in one rank. */
    public <T> T ask(int rank, Step.Query<T> query) {
        return ask(List.of(rank), query).getFirst();
    }

    /** Runs a query in the ranks, side by side, and returns the answers in their order. */
    public <T> List<T> ask(Collection<Integer> chosen, Step.Query<T> query) {
        List<CompletableFuture<T>> answers =
                chosen.stream().map(rank -> ranks.get(rank).submit(query)).toList();
        await(answers);
        return answers.stream().map(CompletableFuture::join).toList();
    }

    /** Waits for steps, and fails if any threw or hangs. */
    public void await(List<? extends CompletableFuture<?>> steps) {
        boolean _ = Await.within(
                Await.DEADLINE,
                () -> allDone(steps) || steps.stream().anyMatch(CompletableFuture::isCompletedExceptionally));
        boolean ended = Await.within(AFTER_FAILURE, () -> allDone(steps));
        String failures = steps.stream()
                .filter(CompletableFuture::isCompletedExceptionally)
                .map(step -> String.valueOf(step.exceptionNow().getMessage()))
                .sorted(Comparator.comparing(Job::isConsequence))
                .collect(Collectors.joining("\n"));
        if (!ended) {
            throw hang(failures + "a step hangs");
        }
        if (!failures.isEmpty()) {
            throw new AssertionError(failures + (launcher == null ? "" : launcher.report()));
        }
    }

    private AssertionError hang(String problem) {
        return launcher != null
                ? launcher.failure(problem)
                : new AssertionError(problem + "\n" + Processes.threadDump(ProcessHandle.current()));
    }

    private static boolean allDone(List<? extends Future<?>> steps) {
        return steps.stream().allMatch(Future::isDone);
    }

    /** A rank that fails unwinds into close(), which its peers see as a mismatch. */
    private static boolean isConsequence(String failure) {
        return failure.lines().findFirst().orElse("").contains("COLLECTIVE_MISMATCH");
    }

    /** Runs {@code ./yonder ctl} on this job, fails unless it succeeds, and returns its standard output. */
    public String ctl(String... arguments) {
        return beginCtl(arguments).awaitExit().succeeded().out();
    }

    /** Starts {@code ./yonder ctl} on this job. */
    public Command beginCtl(String... arguments) {
        List<String> line = new ArrayList<>(List.of("ctl", name));
        line.addAll(List.of(arguments));
        String runtimeFolder = "YONDER_RUNTIME_DIR";
        return launcher != null
                ? sandbox.start(line)
                : sandbox.start(Map.of(runtimeFolder, System.getenv().getOrDefault(runtimeFolder, "")), line);
    }

    /**
     * Lets the live ranks close their leases and end, and returns how {@code run} ended. In this JVM the exit code is 1 if a
     * close threw, and standard error is then its stack trace.
     */
    public Command.Result finish() {
        ranks.forEach(RankRunner::hangUp);
        if (launcher != null) {
            return launcher.awaitExit();
        }
        if (!Await.within(Await.DEADLINE, run()::isDone)) {
            throw hang("the job did not end");
        }
        try {
            run().join();
            return new Command.Result(0, "", "");
        } catch (CompletionException e) {
            return new Command.Result(1, "", Failures.stackTrace(e));
        }
    }

    @Override
    public void close() {
        try (sandbox) {
            if (run != null) {
                Task stop = Task.start(() -> Task.inParallel(Thread.ofPlatform().daemon(), ranks.size(), this::crash));
                if (!Await.within(Await.DEADLINE, stop::isDone)) {
                    throw hang("the members did not stop");
                }
                stop.join();
            }
        }
        ranks.forEach(RankRunner::hangUp);
    }
}
