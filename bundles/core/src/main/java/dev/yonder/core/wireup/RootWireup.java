package dev.yonder.core.wireup;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.control.JobKey;
import dev.yonder.control.discovery.Rendezvous;
import dev.yonder.control.discovery.RootClient;
import dev.yonder.core.collective.Regroup;
import dev.yonder.core.mesh.LocalMesh;
import dev.yonder.settings.Interfaces;
import dev.yonder.settings.Settings;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** Wires a job up at {@code job.root}, with a key from the program or from {@code job.keyFile}. A job of one rank needs neither. */
public final class RootWireup implements Wireup {
    private static final long FIRST_RETRY_NS = 50_000_000;
    private static final long LONGEST_RETRY_NS = 1_000_000_000;

    /** The longest wait for one answer of the root. */
    private static final Duration CALL_TIMEOUT = Duration.ofSeconds(30);

    /** The same for whatever has the port at which rank 0 wants to listen. */
    private static final Duration PROBE_TIMEOUT = Duration.ofSeconds(3);

    private final Settings settings;
    private final JobKey key;
    private final InetAddress address;
    private final @Nullable RootAddress root;

    // Guarded by this.
    private @Nullable Rendezvous hosted;
    private boolean aborted;
    private boolean hasJoined;

    // For the thread that joins.
    /** The root's last answer, or null if it has given none. */
    private RootClient.@Nullable Answer answer;

    /** Why the last call got no answer; empty if it did. */
    private String silence = "";

    public RootWireup(Settings settings, @Nullable JobKey givenKey) throws IOException {
        this.settings = settings;
        if (givenKey != null) {
            key = givenKey;
        } else {
            settings.requireKeyFile();
            key = settings.keyFile().isPresent()
                    ? JobKey.read(settings.keyFile().get())
                    : JobKey.random();
        }
        boolean hasKey = givenKey != null || settings.keyFile().isPresent();
        root = hasKey && settings.root().isPresent()
                ? new RootAddress(settings, settings.root().get())
                : null;
        if (root != null) {
            address = root.own;
        } else {
            address = settings.interfaces().isEmpty()
                    ? InetAddress.getLoopbackAddress()
                    : Interfaces.candidates(settings).getFirst().address();
        }
    }

    @Override
    public Local local() {
        return new Local(settings, key, address);
    }

    @Override
    public Optional<Regroup.Newcomers> newcomers(LocalMesh mesh) {
        return Optional.ofNullable(root).map(known -> new Recruiter(known, key, settings, mesh));
    }

    @Override
    public List<String> exchange(JobEntry entry, Newcomer newcomer) throws IOException {
        if (root == null) {
            return List.of(entry.encode());
        }
        newcomer.open(entry);
        try {
            List<String> entries = join(root, entry.encode(), newcomer);
            synchronized (this) {
                hasJoined = !aborted;
            }
            return entries;
        } finally {
            closeRoot(false);
        }
    }

    private List<String> join(RootAddress at, String entry, Newcomer newcomer) throws IOException {
        long startNs = System.nanoTime();
        for (long pauseNs = FIRST_RETRY_NS; ; pauseNs = Math.min(pauseNs + pauseNs / 8, LONGEST_RETRY_NS)) {
            Duration left = settings.joinTimeout().minusNanos(System.nanoTime() - startNs);
            call(
                    at,
                    entry,
                    replaceable(newcomer),
                    left.isPositive() && left.compareTo(CALL_TIMEOUT) < 0 ? left : CALL_TIMEOUT);
            if (answer instanceof RootClient.Started(List<String> entries)) {
                return entries;
            }
            boolean pauses = !silence.isEmpty() || !(answer instanceof RootClient.Waiting(boolean wasHeld) && wasHeld);
            if (newcomer.await(pauses ? ThreadLocalRandom.current().nextLong(pauseNs / 2, pauseNs) : 0)) {
                return List.of();
            } else if (System.nanoTime() - startNs >= settings.joinTimeout().toNanos() && newcomer.tryGiveUp()) {
                throw timeout(at, newcomer);
            }
        }
    }

    /** Returns the member that has come for this rank before, if it has ended. Throws IN_USE if it still waits for the job to start. */
    private String replaceable(Newcomer newcomer) throws ProtocolException {
        if (!(answer instanceof RootClient.Taken(String holder))) {
            return "";
        } else if (!newcomer.isAbsent(holder)) {
            throw new YonderException(
                    ErrorCode.IN_USE, "rank " + settings.rank() + " has joined this job already, in another process");
        }
        return holder;
    }

    private void call(RootAddress at, String entry, String replaced, Duration timeout) throws IOException {
        YonderException cannotHost = null;
        try {
            InetSocketAddress resolved = at.resolve();
            cannotHost = host(resolved);
            answer = new RootClient(resolved, key, settings.encryption())
                    .join(
                            settings.rank(),
                            settings.size(),
                            entry,
                            replaced,
                            cannotHost == null ? timeout : PROBE_TIMEOUT);
            silence = "";
        } catch (IOException e) {
            // What has the port may be this job's root, which then answers.
            if (cannotHost != null && answer == null) {
                throw cannotHost;
            } else if (!(e instanceof SocketException
                    || e instanceof EOFException
                    || e instanceof SocketTimeoutException
                    || e instanceof UnknownHostException)) {
                throw e;
            }
            silence = answer != null && e instanceof SocketTimeoutException ? "" : String.valueOf(e.getMessage());
        }
    }

    /** Has rank 0 listen at the root, unless a launcher does. Returns why it cannot, or null. */
    private synchronized @Nullable YonderException host(InetSocketAddress at) {
        try {
            if (hosted == null && settings.rank() == 0 && !settings.launched() && !aborted) {
                hosted = new Rendezvous(at, key, settings.encryption(), settings.size(), settings.timeout());
            }
            return null;
        } catch (IOException e) {
            return new YonderException(
                    ErrorCode.NO_RESOURCES,
                    "rank 0 cannot listen at %s: %s; %s needs an address of this host, and a free port outside net.ipv4.ip_local_port_range"
                            .formatted(at, e.getMessage(), Settings.JOB_ROOT));
        }
    }

    private YonderException timeout(RootAddress at, Newcomer newcomer) throws IOException {
        String limit = Settings.JOB_JOIN_TIMEOUT + " (" + settings.joinTimeout() + ")";
        if (!(answer instanceof RootClient.Running(String holder))) {
            return new YonderException(
                    ErrorCode.TIMEOUT,
                    "the %d ranks did not all reach %s within %s: %s"
                            .formatted(settings.size(), at.resolve(), limit, whatIsMissing()));
        } else if (!silence.isEmpty()) {
            return new YonderException(
                    ErrorCode.TIMEOUT,
                    "the job at %s was running, and has ended or lost its rank 0 without a regroup that took rank %d; nothing answered there within %s"
                            .formatted(at, settings.rank(), limit));
        } else if (!newcomer.isAbsent(holder)) {
            return new YonderException(
                    ErrorCode.IN_USE,
                    "the job at %s is running, and its rank %d still had a member after %s"
                            .formatted(at, settings.rank(), limit));
        }
        return new YonderException(
                ErrorCode.TIMEOUT,
                "the job at %s is running, and did not take rank %d within %s; its ranks must call regroup for a newcomer to join"
                        .formatted(at, settings.rank(), limit));
    }

    private synchronized String whatIsMissing() {
        return hosted != null
                ? hosted.missing() + " are missing"
                : silence.isEmpty() ? "others are missing" : "nothing answered there (" + silence + ")";
    }

    @Override
    public void abort() {
        synchronized (this) {
            aborted = true;
            if (hosted != null) {
                hosted.abort("rank 0 has stopped");
            }
        }
        closeRoot(true);
    }

    /** Before the rank has joined, the thread that joins closes the root, since that waits to tell the other ranks. */
    private void closeRoot(boolean ifJoined) {
        Rendezvous closing;
        synchronized (this) {
            closing = hasJoined == ifJoined ? hosted : null;
            hosted = closing == null ? hosted : null;
        }
        if (closing != null) {
            closing.close();
        }
    }
}
