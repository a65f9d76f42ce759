package dev.yonder.launcher.embed;

import dev.yonder.ErrorCode;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.control.JobKey;
import dev.yonder.control.discovery.Rendezvous;
import dev.yonder.settings.HostPort;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.function.Consumer;

/** One call of {@code Yonder.Builder.run}: a rendezvous on loopback, and a member and a thread for each rank. */
final class InProcessJob {
    static final int MAX_RANKS = 256;

    private static final List<String> RESERVED = List.of(
            Settings.JOB_RANK, Settings.JOB_SIZE, Settings.JOB_ROOT, Settings.JOB_LAUNCHED, Settings.JOB_BOOTSTRAP);

    private final Consumer<Yonder> program;
    private final Rendezvous rendezvous;
    private final List<Thread> threads = new ArrayList<>();
    private final List<Yonder> members = new CopyOnWriteArrayList<>();
    /** In the order in which they happened. */
    private final List<Throwable> failures = new CopyOnWriteArrayList<>();
    /** Counts the members that have neither started nor failed to. */
    private final CountDownLatch starting;

    private volatile boolean cancelled;

    private InProcessJob(Consumer<Yonder> program, Rendezvous rendezvous, int size) {
        this.program = program;
        this.rendezvous = rendezvous;
        starting = new CountDownLatch(size);
    }

    static void run(MemberOptions options, int size, Consumer<Yonder> program) {
        if (size < 1 || size > MAX_RANKS) {
            throw MemberOptions.invalid("cannot run " + size + " ranks: the number must be from 1 to " + MAX_RANKS);
        }
        for (String name : RESERVED) {
            if (options.settings().containsKey(name)) {
                throw MemberOptions.invalid("run() sets " + name + " itself; use start() to choose it");
            }
        }
        LaunchSettings common = options.forStart();
        if (Thread.currentThread().isInterrupted()) {
            throw interruption();
        }
        JobKey key;
        Rendezvous rendezvous;
        try {
            key = common.readKey().orElseGet(JobKey::random);
            rendezvous = new Rendezvous(
                    new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
                    key,
                    common.core().encryption(),
                    size,
                    common.core().timeout());
        } catch (IOException e) {
            throw new YonderException(ErrorCode.NO_RESOURCES, "cannot start the job: " + e.getMessage());
        }
        InProcessJob job = new InProcessJob(program, rendezvous, size);
        try {
            job.startThreads(common, key, size);
            job.awaitThreads();
        } finally {
            rendezvous.forgetCallers();
            rendezvous.close();
        }
        job.throwFirstFailure();
    }

    private void startThreads(LaunchSettings common, JobKey key, int size) {

        Map<String, String> values = new HashMap<>(common.values());
        values.put(Settings.JOB_ROOT, HostPort.format(rendezvous.address()));
        values.put(Settings.JOB_SIZE, Integer.toString(size));
        values.put(Settings.JOB_LAUNCHED, "true");
        try {
            for (int rank = 0; rank < size; rank++) {
                values.put(Settings.JOB_RANK, Integer.toString(rank));
                LaunchSettings settings = LaunchSettings.standalone(values, key);
                threads.add(
                        Thread.ofPlatform().daemon().name("yonder-rank-" + rank).start(() -> runRank(settings)));
            }
        } catch (RuntimeException | OutOfMemoryError e) {
            cancel(e);
        }
    }

    private void runRank(LaunchSettings settings) {
        Yonder yonder;
        try {
            yonder = new EmbeddedMember(settings, null).newLease();
            members.add(yonder);
        } catch (RuntimeException | Error e) {
            failures.add(e);
            cancelled = true;
            rendezvous.abort("rank " + settings.core().rank() + " could not start");
            return;
        } finally {
            starting.countDown();
        }
        try {
            starting.await();
            if (!cancelled) {
                program.accept(yonder);
                // An interrupt that the program left behind must not fail the close.
                boolean _ = Thread.interrupted();
                yonder.close();
            }
        } catch (Throwable failure) {
            // Recorded before the abandon, and so before the failures that it causes in other ranks.
            failures.add(failure);
        } finally {
            abandon(yonder);
        }
    }

    private void abandon(Yonder yonder) {
        try {
            yonder.abandon();
        } catch (RuntimeException e) {
            failures.add(e);
        }
    }

    private void cancel(Throwable reason) {
        failures.add(reason);
        cancelled = true;
        rendezvous.abort("the job was cancelled");
        threads.forEach(Thread::interrupt);
        members.forEach(this::abandon);
    }

    private void awaitThreads() {
        if (!joinThreads()) {
            cancel(interruption());
            boolean _ = joinThreads();
            Thread.currentThread().interrupt();
        }
    }

    /** Returns false if interrupted. */
    private boolean joinThreads() {
        try {
            for (Thread thread : threads) {
                thread.join();
            }
            return true;
        } catch (InterruptedException _) {
            return false;
        }
    }

    private static YonderException interruption() {
        return new YonderException(ErrorCode.INTERRUPTED, "interrupted while waiting for the job's ranks");
    }

    private void throwFirstFailure() {
        List<Throwable> ordered = failures.stream()
                .distinct()
                .sorted(Comparator.comparing(InProcessJob::isCausedByPeer))
                .toList();
        if (!ordered.isEmpty()) {
            ordered.stream().skip(1).forEach(ordered.getFirst()::addSuppressed);
            InProcessJob.<RuntimeException>rethrow(ordered.getFirst());
        }
    }

    /** A rank may revoke or close its windows as its exception unwinds, so peers can fail before it is recorded. */
    private static boolean isCausedByPeer(Throwable failure) {
        return failure instanceof YonderException e
                && switch (e.code()) {
                    case PEER_FAILED, NO_QUORUM, REVOKED, COLLECTIVE_MISMATCH -> true;
                    default -> false;
                };
    }

    @SuppressWarnings("unchecked") // A function in another JVM language can throw a checked exception.
    private static <T extends Throwable> void rethrow(Throwable failure) throws T {
        throw (T) failure;
    }
}
