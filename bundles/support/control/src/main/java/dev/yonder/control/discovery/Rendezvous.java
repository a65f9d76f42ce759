package dev.yonder.control.discovery;

import dev.yonder.control.ControlChannel;
import dev.yonder.control.ControlListener;
import dev.yonder.control.JobKey;
import dev.yonder.settings.Encryption;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The rendezvous of a job's ranks: each sends one entry, and receives all of them. The launcher hosts it, or else rank 0. It
 * keeps {@link #MAX_WAITING} ranks waiting and tells the rest to call again, so its threads do not grow with the job.
 */
public final class Rendezvous implements Closeable {
    public static final int MAX_WAITING = 64;

    private static final long FIRST_RETRY_NS = 50_000_000;
    private static final long LONGEST_RETRY_NS = 1_000_000_000;

    /** How long closing waits for the next rank to fetch its answer. */
    private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(10);

    private static final int NAMED_MISSING = 20;

    private final int size;
    private final Map<Integer, String> entries = new TreeMap<>();
    private final BitSet unanswered = new BitSet();
    private final CompletableFuture<List<String>> allEntries = new CompletableFuture<>();
    private final Semaphore waiting = new Semaphore(MAX_WAITING);
    private final ControlListener listener;

    /** Listens at once. The timeout bounds each read of a caller's proof of the key. */
    public Rendezvous(InetSocketAddress address, JobKey key, Encryption encryption, int size, Duration timeout)
            throws IOException {
        this.size = size;
        listener = new ControlListener(address, key, encryption, timeout, this::serve);
    }

    public InetSocketAddress address() {
        return listener.address();
    }

    /** Fails the ranks that wait and those still to come, unless all have joined already. */
    public void abort(String reason) {
        allEntries.completeExceptionally(new IOException(reason));
    }

    /** Names the ranks that have not come. */
    public synchronized String missing() {
        List<Integer> first = IntStream.range(0, size)
                .filter(rank -> !entries.containsKey(rank))
                .limit(NAMED_MISSING)
                .boxed()
                .toList();
        int more = size - entries.size() - first.size();
        return "ranks " + first + (more > 0 ? " and " + more + " more" : "");
    }

    private void serve(ControlChannel channel) throws IOException {
        List<String> request = channel.receive();
        String refusal = admit(request);
        if (refusal != null) {
            channel.refuse(refusal);
        } else if (!waiting.tryAcquire()) {
            channel.answer(List.of());
        } else {
            try {
                channel.answer(allEntries.join());
            } catch (CompletionException e) {
                channel.refuse(String.valueOf(
                        Objects.requireNonNullElse(e.getCause(), e).getMessage()));
            } finally {
                waiting.release();
                noteAnswered(Integer.parseInt(request.getFirst()));
            }
        }
    }

    private synchronized @Nullable String admit(List<String> request) {
        if (request.size() != 3 || !request.get(0).matches("\\d{1,9}")) {
            return "not a request to join";
        }
        int rank = Integer.parseInt(request.get(0));
        if (!request.get(1).equals(Integer.toString(size)) || rank >= size) {
            return "rank " + rank + " of " + request.get(1) + " does not fit this job of " + size + " ranks";
        }
        String earlier = entries.putIfAbsent(rank, request.get(2));
        if (earlier != null && !earlier.equals(request.get(2))) {
            return "rank " + rank + " has joined this job already, and a process cannot join a running job";
        }
        unanswered.set(rank);
        if (earlier == null && entries.size() == size) {
            allEntries.complete(List.copyOf(entries.values()));
        }
        return null;
    }

    private synchronized void noteAnswered(int rank) {
        unanswered.clear(rank);
        notifyAll();
    }

    /** Brings this rank's entry to the root, which may not be listening yet, and returns all entries in rank order. */
    public static List<String> join(
            InetSocketAddress root,
            JobKey key,
            Encryption encryption,
            int rank,
            int size,
            String entry,
            Duration timeout)
            throws IOException {
        long startNs = System.nanoTime();
        for (long pauseNs = FIRST_RETRY_NS; ; pauseNs = Math.min(pauseNs + pauseNs / 8, LONGEST_RETRY_NS)) {
            Duration left = timeout.minusNanos(System.nanoTime() - startNs);
            String obstacle = "others are missing";
            try (ControlChannel channel = ControlChannel.connect(root, key, encryption, left)) {
                List<String> all = channel.ask(List.of(Integer.toString(rank), Integer.toString(size), entry));
                if (!all.isEmpty()) {
                    return all;
                }
            } catch (SocketException | EOFException e) {
                obstacle = "nothing answered there (" + e.getMessage() + ")";
            }
            LockSupport.parkNanos(ThreadLocalRandom.current().nextLong(pauseNs / 2, pauseNs));
            if (System.nanoTime() - startNs >= timeout.toNanos()
                    || Thread.currentThread().isInterrupted()) {
                throw new SocketTimeoutException(obstacle);
            }
        }
    }

    /** Says that no rank will call again, so that closing waits for none. */
    public synchronized void forgetCallers() {
        unanswered.clear();
        notifyAll();
    }

    /** Stops listening, once the ranks that have come have been answered or have stopped calling. */
    @Override
    public void close() {
        abort("the job ended before " + missing() + " joined");
        try {
            awaitAnswers();
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        }
        listener.close();
    }

    private synchronized void awaitAnswers() throws InterruptedException {
        int before = Integer.MAX_VALUE;
        long giveUpNs = 0;
        while (!unanswered.isEmpty()) {
            if (unanswered.cardinality() < before) {
                before = unanswered.cardinality();
                giveUpNs = System.nanoTime() + CLOSE_TIMEOUT.toNanos();
            } else if (System.nanoTime() - giveUpNs >= 0) {
                return;
            }
            TimeUnit.NANOSECONDS.timedWait(this, giveUpNs - System.nanoTime());
        }
    }
}
