package dev.yonder.control.offload;

import dev.yonder.control.ControlChannel;
import dev.yonder.control.JobKey;
import dev.yonder.settings.Encryption;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.stream.Gatherers;
import java.util.stream.Stream;

/**
 * Sends requests to an offload service. A refusal that has a code is a {@link Refusal}. Each request has a connection
 * of its own, so this is thread-safe.
 */
public record ServiceClient(InetSocketAddress address, JobKey key, Encryption encryption, Duration timeout) {
    /** How long a worker may take to start or stop, a change of plugins included. */
    public static final Duration SLOW_ANSWER = Duration.ofMinutes(5);

    /** What a service offers. */
    public record Offer(int maxWorkers, List<Integer> cpus, List<PluginHeader> plugins) {}

    /** One running worker. Its job name is what {@code ctl}, {@code top} and {@code shell} take on its machine. */
    public record Row(long id, long group, long pid, String job, String cpus) {
        public static final int WORDS = 5;

        public List<String> encode() {
            return List.of("" + id, "" + group, "" + pid, job, cpus);
        }

        public static List<Row> decodeAll(List<String> words) {
            return words.stream()
                    .gather(Gatherers.windowFixed(WORDS))
                    .map(Row::decode)
                    .toList();
        }

        static Row decode(List<String> words) {
            return new Row(
                    Long.parseLong(words.get(0)),
                    Long.parseLong(words.get(1)),
                    Long.parseLong(words.get(2)),
                    words.get(3),
                    words.get(4));
        }
    }

    /** A connection that the service has joined to a worker's control port. The worker has a client for as long as it is open. */
    public record Line(Row worker, ControlChannel channel) {}

    /** Connects, and proves the key. A local service runs for as long as it has such a connection. */
    public ControlChannel connect() throws IOException {
        return ControlChannel.connect(address, key, encryption, timeout);
    }

    public Offer offer() throws IOException {
        List<String> words = ask("offer");
        return new Offer(
                Integer.parseInt(words.get(0)),
                Stream.of(words.get(1).split(",")).map(Integer::valueOf).toList(),
                words.stream().skip(2).map(PluginHeader::parse).toList());
    }

    public List<Row> workers() throws IOException {
        return Row.decodeAll(ask("workers"));
    }

    public void stopWorker(long id) throws IOException {
        ask("stop-worker", "" + id);
    }

    /** Returns once the workers have ended. */
    public void stop() throws IOException {
        ask("stop");
    }

    /** Starts or joins a worker. */
    public Line attach(WorkerSpec spec) throws IOException {
        return line(Stream.concat(Stream.of("attach"), spec.encode().stream()).toList());
    }

    /** Connects to a worker, unless another process has taken its id. */
    public Line reach(Row worker) throws IOException {
        return line(List.of("reach", "" + worker.id, "" + worker.pid));
    }

    private Line line(List<String> request) throws IOException {
        ControlChannel channel = connect();
        try {
            return new Line(Row.decode(ask(channel, request)), channel);
        } catch (IOException | RuntimeException e) {
            channel.close();
            throw e;
        }
    }

    private List<String> ask(String... request) throws IOException {
        try (ControlChannel channel = connect()) {
            return ask(channel, List.of(request));
        }
    }

    /** Sends a request on a channel to a service or worker, and returns the answer. */
    public static List<String> ask(ControlChannel channel, List<String> request) throws IOException {
        channel.setTimeout(SLOW_ANSWER);
        try {
            return channel.ask(request);
        } catch (ControlChannel.RefusedException e) {
            throw Refusal.decode(String.valueOf(e.getMessage()));
        }
    }
}
