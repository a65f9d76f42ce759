package dev.yonder.benchmarks;

import dev.yonder.benchmarks.SwapPlan.Swap;
import dev.yonder.benchmarks.SwapProgram.Order;
import dev.yonder.control.ControlChannel;
import dev.yonder.control.ControlListener;
import dev.yonder.control.JobKey;
import dev.yonder.launcher.embed.LaunchSettings;
import dev.yonder.launcher.embed.Scratch;
import dev.yonder.launcher.job.Job;
import dev.yonder.launcher.job.JobControl;
import dev.yonder.launcher.job.Launch;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** A job of {@link SwapProgram}, and a line to each rank that does not pass through the transports. For one thread. */
final class LoadedJob implements AutoCloseable {
    static final int RANKS = 4;
    /** A rank that is silent for so long is waiting for an operation that was lost. */
    private static final Duration ANSWER_LIMIT = Duration.ofMinutes(2);

    private final BlockingQueue<ControlChannel> arrivals = new LinkedBlockingQueue<>();
    private final List<ControlChannel> ranks = new ArrayList<>();
    private final CompletableFuture<Void> closed = new CompletableFuture<>();
    private final ControlListener listener;
    private final Job job;

    LoadedJob(long seed) throws IOException {
        JobKey key = JobKey.random();
        Path keyFile = Scratch.newFolder().resolve("key");
        key.write(keyFile);
        listener = new ControlListener(
                new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), key, ANSWER_LIMIT, channel -> {
                    channel.setTimeout(ANSWER_LIMIT);
                    arrivals.add(channel);
                    closed.join();
                });
        job = Launch.of(SwapProgram.class)
                .arguments(List.of("" + listener.address().getPort(), keyFile.toString(), "" + seed))
                .set(LaunchSettings.LOG_LEVEL, "error") // Each stop of shm would be logged as a fall back.
                .failFast()
                .start(RANKS);
    }

    /** Returns once every rank takes orders. */
    JobControl awaitReady() throws IOException, InterruptedException {
        while (ranks.size() < RANKS) {
            ControlChannel rank = arrivals.poll(100, TimeUnit.MILLISECONDS);
            if (rank != null) {
                ranks.add(rank);
            } else if (!job.isRunning()) {
                throw new IOException("the ranks ended with status " + job.waitFor() + " before they were ready");
            }
        }
        return job.control();
    }

    static void apply(Swap swap, JobControl all) throws IOException {
        JobControl control = swap.rank().isPresent() ? all.rank(swap.rank().getAsInt()) : all;
        for (String action : swap.actions()) {
            switch (action) {
                case "stop" -> control.stop(swap.bundle());
                case "start" -> control.start(swap.bundle());
                case "update" -> control.update(swap.bundle());
                default -> throw new IllegalStateException("there is no action '" + action + "'");
            }
        }
    }

    /** Gives all ranks an order, and returns their answers in no particular order. */
    List<List<String>> ask(Order order, Object... arguments) throws IOException, InterruptedException {
        List<String> request = Stream.concat(Stream.of(order), Stream.of(arguments))
                .map(String::valueOf)
                .toList();
        try {
            for (ControlChannel rank : ranks) {
                rank.send(request);
            }
            List<List<String>> answers = new ArrayList<>();
            for (ControlChannel rank : ranks) {
                answers.add(rank.receive().stream().skip(1).toList());
            }
            return answers;
        } catch (SocketTimeoutException e) {
            throw new IOException("a rank's operations have been stuck for " + ANSWER_LIMIT.toSeconds() + " s", e);
        } catch (EOFException | SocketException e) {
            throw new IOException("a rank failed with status " + job.waitFor(), e);
        }
    }

    /** As {@link #ask}, where every word of the answers is a number. */
    long[] askNumbers(Order order, Object... arguments) throws IOException, InterruptedException {
        return ask(order, arguments).stream()
                .flatMap(List::stream)
                .mapToLong(Long::parseLong)
                .toArray();
    }

    void awaitSuccess() throws IOException, InterruptedException {
        int status = job.waitFor();
        if (status != 0) {
            throw new IOException("a rank failed with status " + status + " while it closed");
        }
    }

    @Override
    public void close() {
        job.close();
        closed.complete(null);
        listener.close();
    }
}
