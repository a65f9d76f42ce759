package dev.yonder.control;

import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Where a job's ranks meet: each brings one entry and leaves with everyone's. The launcher hosts it, or else rank 0. */
public final class Rendezvous implements Closeable {
    private static final long RETRY_NS = 50_000_000;

    private final int size;
    private final Map<Integer, String> entries = new TreeMap<>();
    private final CompletableFuture<List<String>> roster = new CompletableFuture<>();
    private final CountDownLatch answered;
    private final ControlListener listener;

    public Rendezvous(InetSocketAddress address, JobKey key, int size) throws IOException {
        this.size = size;
        answered = new CountDownLatch(size);
        listener = new ControlListener(address, key, Duration.ofMinutes(1), this::serve);
    }

    public InetSocketAddress address() {
        return listener.address();
    }

    /** Fails the ranks that wait and those still to come, unless all have met already. */
    public void abort(String reason) {
        roster.completeExceptionally(new IOException(reason));
    }

    /** Returns the ranks that have not come. */
    public synchronized List<Integer> missing() {
        return IntStream.range(0, size)
                .filter(rank -> !entries.containsKey(rank))
                .boxed()
                .toList();
    }

    private void serve(ControlChannel channel) throws IOException {
        String refusal = admit(channel.receive());
        if (refusal != null) {
            channel.refuse(refusal);
            return;
        }
        try {
            channel.answer(roster.join());
        } catch (java.util.concurrent.CompletionException e) {
            channel.refuse(
                    String.valueOf(Objects.requireNonNullElse(e.getCause(), e).getMessage()));
        } finally {
            answered.countDown();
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
        if (entries.putIfAbsent(rank, request.get(2)) != null) {
            return "rank " + rank + " has joined this job already, and a process cannot join a running job";
        }
        if (entries.size() == size) {
            roster.complete(List.copyOf(entries.values()));
        }
        return null;
    }

    /** Brings this rank's entry to the root, which may not be listening yet, and returns all entries in rank order. */
    public static List<String> join(
            InetSocketAddress root, JobKey key, int rank, int size, String entry, Duration timeout) throws IOException {
        long startNs = System.nanoTime();
        while (true) {
            Duration left = timeout.minusNanos(System.nanoTime() - startNs);
            try (ControlChannel channel = ControlChannel.connect(root, key, left)) {
                return channel.ask(List.of(Integer.toString(rank), Integer.toString(size), entry));
            } catch (ConnectException | java.net.NoRouteToHostException | EOFException e) {
                if (!left.isPositive() || Thread.currentThread().isInterrupted()) {
                    throw new SocketTimeoutException(
                            "nothing answered at " + root + " within " + timeout + ": " + e.getMessage());
                }
                LockSupport.parkNanos(RETRY_NS);
            }
        }
    }

    /** Stops listening, once the ranks that have met have been answered. */
    @Override
    public void close() {
        abort("the job ended before ranks " + missing() + " joined");
        listener.stopAccepting();
        missing().forEach(_ -> answered.countDown());
        try {
            boolean _ = answered.await(10, TimeUnit.SECONDS);
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        }
        listener.close();
    }
}
