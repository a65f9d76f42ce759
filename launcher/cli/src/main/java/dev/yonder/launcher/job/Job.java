package dev.yonder.launcher.job;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.control.JobKey;
import dev.yonder.control.discovery.Rendezvous;
import dev.yonder.control.process.ProcessId;
import dev.yonder.launcher.embed.LaunchSettings;
import dev.yonder.launcher.embed.Placement;
import dev.yonder.launcher.embed.Scratch;
import dev.yonder.launcher.jvm.RankMain;
import dev.yonder.settings.HostPort;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

/** The running ranks of one {@link Launch}. Closing it ends those that still run. Thread-safe. */
public final class Job implements AutoCloseable {
    public static final int MAX_RANKS = 1024;

    private static final List<String> RESERVED = List.of(
            Settings.JOB_RANK,
            Settings.JOB_SIZE,
            Settings.JOB_ROOT,
            Settings.JOB_KEY_FILE,
            Settings.JOB_LAUNCHED,
            Settings.JOB_BOOTSTRAP);
    private static final Duration TERMINATION_GRACE = Duration.ofSeconds(3);

    private static final int BROKEN_PIPE_STATUS = ProcessId.SIGNALLED + 13;
    private static final AtomicInteger STARTED = new AtomicInteger();

    private final Launch launch;
    private final String name;
    private final Path scratch;
    private final Rendezvous rendezvous;
    private final JobOutput streams;
    private final List<Process> ranks = new CopyOnWriteArrayList<>();
    private final List<Thread> watchers = new CopyOnWriteArrayList<>();
    private final AtomicInteger status = new AtomicInteger();
    private final Thread exitHook = new Thread(this::close, "yonder-job-exit");
    private volatile boolean ending;

    // Guarded by this.
    private int restartsLeft;

    /** Whether a rank has ended and will not be started again. */
    private boolean hasLostRank;

    private Job(Launch launch, String name, int size) throws IOException {
        this.launch = launch;
        this.name = name;
        restartsLeft = launch.restarts;
        streams = new JobOutput(launch, size, this::outputFailed);
        scratch = Scratch.newFolder();
        JobKey key = JobKey.random();
        key.write(scratch.resolve("key"));
        Settings settings = new Settings(launch.settings);
        rendezvous = new Rendezvous(
                new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
                key,
                settings.encryption(),
                size,
                settings.timeout());
        Runtime.getRuntime().addShutdownHook(exitHook);
    }

    static Job start(Launch launch, int size) throws IOException {
        check(launch, size);
        int earlier = STARTED.getAndIncrement();
        String unique = launch.shortName() + "-" + ProcessHandle.current().pid() + (earlier == 0 ? "" : "-" + earlier);
        Job job = new Job(
                launch, launch.settings.getOrDefault(Settings.JOB_NAME, unique).strip(), size);
        try {
            JobClaim.take(job.scratch, job.name);
            List<String> command = launch.command(job.scratch, true);
            command.add(1, "-D" + LaunchSettings.PROPERTY_PREFIX + Settings.JOB_LAUNCHED + "=" + (size > 1));
            command.add(1, "-D" + Placement.TAKEN_PROPERTY + "=");
            for (int rank = 0; rank < size; rank++) {
                job.startRank(command, rank, size);
            }
            return job;
        } catch (IOException | RuntimeException e) {
            job.close();
            throw e;
        }
    }

    private static void check(Launch launch, int size) {
        Usage.require(
                size >= 1 && size <= MAX_RANKS,
                "cannot start %s ranks: the number must be from 1 to %s",
                size,
                MAX_RANKS);
        for (String key : RESERVED) {
            Usage.require(
                    !launch.settings.containsKey(key),
                    "the launcher sets %s itself; use 'yonder exec' to choose it",
                    key);
        }
        LaunchSettings _ = new LaunchSettings(launch.settings);
    }

    private synchronized void startRank(List<String> command, int rank, int size) throws IOException {
        if (ending) {
            return;
        }
        Map<String, String> place = new HashMap<>(
                Map.of(Settings.JOB_NAME, name, Settings.JOB_RANK, "" + rank, Settings.JOB_SIZE, "" + size));
        // A lone rank needs no wire-up, and so may join again after closing.
        if (size > 1) {

            place.put(Settings.JOB_ROOT, HostPort.format(rendezvous.address()));
            place.put(Settings.JOB_KEY_FILE, scratch.resolve("key").toString());
        }
        ProcessBuilder builder = new ProcessBuilder(command);
        builder.environment().keySet().removeAll(LaunchSettings.VARIABLES.values());
        place.forEach((key, value) -> builder.environment().put(LaunchSettings.VARIABLES.get(key), value));
        builder.environment().put(Placement.TAKEN_VARIABLE, Placement.takenBy(builder.environment()));
        if (!launch.plainJava) {
            Files.write(startingFile(rank), new byte[0]);
        }
        Process process = builder.start();
        if (rank < ranks.size()) {
            ranks.set(rank, process);
        } else {
            ranks.add(process);
        }
        watchers.add(Thread.ofPlatform()
                .daemon()
                .name("yonder-rank-" + rank)
                .start(() -> watch(command, rank, size, process)));
        JobClaim.addRank(scratch, process.pid());
    }

    private Path startingFile(int rank) {
        return scratch.resolve(RankMain.STARTING_FILE + rank);
    }

    private void watch(List<String> command, int rank, int size, Process process) {
        LinePump output = new LinePump(process.getInputStream(), streams.newOutput());
        LinePump errors = new LinePump(process.getErrorStream(), streams.newErrors());
        try {
            int exit = process.waitFor();
            String report = "rank " + rank + " " + ProcessId.describeExit(exit);
            boolean expected = ending;
            boolean restarts = onExit(rank, exit, report);
            if (exit != 0 && !restarts && launch.failFast) {
                endRanks();
            }
            output.finish();
            errors.finish();
            if (exit != 0 && !expected) {
                report(report + (restarts ? ", and is started again" : ""));
            }
            if (restarts) {
                restart(command, rank, size, exit, report);
            }
        } catch (InterruptedException _) {
            // The launcher is exiting.
        }
    }

    private void report(String line) {
        streams.newErrors().write(("yonder: " + line + "\n").getBytes(UTF_8));
    }

    /** Tells the root of a rank's end, and says whether it is to be started again. If every member fails, the job starts afresh. */
    private synchronized boolean onExit(int rank, int exit, String report) {
        boolean hasNoMember = rendezvous.onExit(rank);
        if (exit == 0 || ending || restartsLeft == 0 || (hasNoMember && hasLostRank)) {
            giveUp(exit, report, hasNoMember);
            return false;
        }
        restartsLeft--;
        if (hasNoMember) {
            rendezvous.startOver();
        }
        return true;
    }

    private synchronized void giveUp(int exit, String report, boolean hasNoMember) {
        hasLostRank = true;
        status.compareAndSet(0, exit);
        rendezvous.abort(report + " before all ranks had joined");
        if (hasNoMember) {
            rendezvous.turnAway("the job has ended, and its ranks did not call regroup to take this one back");
        }
    }

    private synchronized void restart(List<String> command, int rank, int size, int exit, String report) {
        try {
            if (!ending) {
                startRank(command, rank, size);
                return;
            }
        } catch (IOException e) {
            report("rank " + rank + " cannot be started again: " + e.getMessage());
        }
        giveUp(exit, report, rendezvous.onExit(rank));
    }

    /** As in any pipeline, the writers end when their reader has. They also end when their output cannot be kept. */
    private void outputFailed(IOException cause) {
        ending = true;
        status.compareAndSet(0, cause instanceof StandardStream.ReaderLeftException ? BROKEN_PIPE_STATUS : 1);
        // On another thread, so that this one goes on taking what the ranks write as they end.
        Thread.ofPlatform().daemon().name("yonder-job-end").start(this::endRanks);
    }

    /** Returns a rank's process, for signals. */
    public ProcessHandle process(int rank) {
        return ranks.get(rank).toHandle();
    }

    public boolean isRunning() {
        return ranks.stream().anyMatch(Process::isAlive);
    }

    /** Waits for a latch that a reader of the ranks' lines counts down. Throws if they end before the named event. */
    public void await(CountDownLatch latch, String event) throws IOException, InterruptedException {
        while (!latch.await(100, TimeUnit.MILLISECONDS)) {
            if (!isRunning()) {
                throw new IOException("the ranks ended with status " + waitFor() + " before " + event);
            }
        }
    }

    /** Waits until the ranks have joined, and returns the means to control them. */
    public JobControl control() throws IOException {
        return JobControl.of(name);
    }

    /** Waits for all ranks and their last lines. Returns 0 if all succeeded, or else the first failure's status. Only each rank's last run counts. */
    public int waitFor() throws InterruptedException {
        // A watcher adds that of its rank's next run before it ends.
        for (int i = 0; i < watchers.size(); i++) {
            watchers.get(i).join();
        }
        return status.get();
    }

    private synchronized void endRanks() {
        ending = true;
        // Through the handles, because Process.destroy drops the lines that have not been read.
        List<ProcessHandle> processes = ranks.stream()
                .filter(Process::isAlive)
                .flatMap(rank -> Stream.concat(Stream.of(rank.toHandle()), rank.descendants()))
                .toList();
        // A JVM that gets SIGTERM while it starts may print an internal error, and has nothing of the program's to
        // close.
        for (int rank = 0; rank < ranks.size(); rank++) {
            if (Files.exists(startingFile(rank))) {
                ranks.get(rank).toHandle().destroyForcibly();
            }
        }
        processes.forEach(ProcessHandle::destroy);
        awaitExits();
        processes.forEach(ProcessHandle::destroyForcibly);
        awaitExits();
    }

    private void awaitExits() {
        CompletableFuture.allOf(ranks.stream().map(Process::onExit).toArray(CompletableFuture<?>[]::new))
                .completeOnTimeout(null, TERMINATION_GRACE.toMillis(), TimeUnit.MILLISECONDS)
                .join();
    }

    @Override
    public void close() {
        endRanks();
        rendezvous.forgetCallers();
        rendezvous.close();
        Scratch.delete(scratch);
        try {
            Scratch.prune();
            Runtime.getRuntime().removeShutdownHook(exitHook);
        } catch (IOException | IllegalStateException _) {
            // The next command prunes, or the JVM is exiting already.
        }
    }
}
