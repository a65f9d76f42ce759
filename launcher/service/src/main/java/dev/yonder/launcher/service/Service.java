package dev.yonder.launcher.service;

import dev.yonder.ErrorCode;
import dev.yonder.control.ControlChannel;
import dev.yonder.control.ControlListener;
import dev.yonder.control.JobKey;
import dev.yonder.control.offload.Refusal;
import dev.yonder.control.offload.ServiceClient;
import dev.yonder.control.offload.WorkerSpec;
import dev.yonder.launcher.embed.StderrLog;
import dev.yonder.settings.Encryption;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/**
 * The daemon's side of {@link ServiceClient}. Every connection has proved the key. One that attaches to a worker is then
 * joined to that worker's control port, which so needs no address but loopback. Thread-safe.
 */
public final class Service implements AutoCloseable {
    public static final int DEFAULT_MAX_WORKERS = 64;
    static final System.Logger LOG = new StderrLog("service", System.Logger.Level.INFO);

    private static final Duration PROOF_TIMEOUT = Duration.ofSeconds(30);

    private final Workers workers;

    private final ControlListener listener;
    private int connections;
    private boolean used;
    private boolean ending;

    /** Starts listening. */
    public Service(InetSocketAddress address, JobKey key, Workers workers) throws IOException {
        this.workers = workers;

        listener = new ControlListener(address, key, Encryption.REMOTE, PROOF_TIMEOUT, this::serve);
    }

    public InetSocketAddress address() {
        return listener.address();
    }

    /** Waits until a client has asked it to stop. */
    public synchronized void awaitStop() throws InterruptedException {
        while (!ending) {
            wait();
        }
    }

    /** Waits until it has had clients and has none, or has had none for a while. It takes no more afterwards. */
    synchronized void awaitUnused(Duration maxWait) throws InterruptedException {
        long startNs = System.nanoTime();
        while (!ending && (connections > 0 || (!used && System.nanoTime() - startNs < maxWait.toNanos()))) {
            wait(used ? 0 : maxWait.toMillis());
        }
        ending = true;
    }

    private synchronized boolean count(int change) {
        connections += change;
        used = true;
        notifyAll();
        return !ending;
    }

    private void serve(ControlChannel channel) throws IOException {
        try {
            for (boolean more = count(1); more; ) {
                List<String> request = channel.receive();
                try {
                    more = answer(request.getFirst(), request.subList(1, request.size()), channel);
                } catch (Refusal e) {
                    channel.refuse(e.encode());
                } catch (IOException e) {
                    channel.refuse(new Refusal(ErrorCode.NO_RESOURCES, "the service failed: " + e).encode());
                } catch (RuntimeException e) {
                    channel.refuse(new Refusal(ErrorCode.INVALID_ARGUMENT, String.valueOf(e.getMessage())).encode());
                }
            }
        } finally {
            count(-1);
        }
    }

    /** Says whether the connection takes more requests. */
    private boolean answer(String name, List<String> arguments, ControlChannel channel) throws IOException {
        switch (name) {
            case "offer" ->
                channel.answer(Stream.concat(
                                Stream.of("" + workers.limit, CpuList.format(workers.cpus)),
                                workers.catalogue.read().values().stream()
                                        .map(entry -> entry.header().toString()))
                        .toList());
            case "workers" ->
                channel.answer(workers.rows().stream()
                        .flatMap(row -> row.encode().stream())
                        .toList());
            case "stop-worker" -> {
                workers.stop(Long.parseLong(arguments.getFirst()));
                channel.answer(List.of());
            }
            case "stop" -> stop(channel);
            case "attach" -> {
                WorkerSpec spec = WorkerSpec.decode(arguments);
                List<PluginCatalogue.Entry> plugins = workers.catalogue.find(spec.plugins());
                relay(channel, workers.attach(spec), plugins);
                return false;
            }
            case "reach" -> {
                relay(
                        channel,
                        workers.reach(Long.parseLong(arguments.get(0)), Long.parseLong(arguments.get(1))),
                        List.of());
                return false;
            }
            default -> throw new Refusal(ErrorCode.PROTOCOL_ERROR, "an offload service has no request '" + name + "'");
        }
        return true;
    }

    private void stop(ControlChannel channel) throws IOException {
        workers.stopAll();
        try {
            channel.answer(List.of());
        } finally {
            synchronized (this) {
                ending = true;
                notifyAll();
            }
        }
    }

    private void relay(ControlChannel client, WorkerProcess worker, List<PluginCatalogue.Entry> plugins)
            throws IOException {
        try (ControlChannel port = worker.connect()) {
            workers.prepare(worker, plugins);
            port.setTimeout(Duration.ZERO);
            client.answer(worker.row.encode());
            Thread.ofPlatform().daemon().name("yonder-relay").start(() -> pump(port, client));
            pump(client, port);
        } finally {
            workers.detach(worker);
        }
    }

    /** When either end closes, so does the other. */
    private static void pump(ControlChannel from, ControlChannel to) {
        try (from;
                to) {
            while (true) {
                to.send(from.receive());
            }
        } catch (IOException _) {
            // One end has closed.
        }
    }

    @Override
    public void close() {
        listener.close();
        workers.stopAll();
    }
}
