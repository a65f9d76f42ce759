package dev.yonder.services.offload.host;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.control.offload.ServiceClient;
import dev.yonder.control.offload.WorkerSpec;
import dev.yonder.core.Lease;
import dev.yonder.offload.OffloadService;
import dev.yonder.offload.PluginInfo;
import dev.yonder.offload.Worker;
import dev.yonder.offload.WorkerInfo;
import dev.yonder.settings.HostPort;
import dev.yonder.settings.Interfaces;
import java.io.IOException;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;

/** A program's connection to a service. Thread-safe. */
final class HostService implements OffloadService, Lease.LocalResource {
    final OffloadHost host;
    final Lease lease;
    final ServiceClient client;
    private volatile boolean closed;

    /** Checks that the service answers. The caller passes the result to the lease. */
    HostService(OffloadHost host, Lease lease, ServiceClient client) {
        this.host = host;
        this.lease = lease;
        this.client = client;
        ask(client::offer);
    }

    void checkOpen() {
        if (closed) {
            throw new YonderException(ErrorCode.CLOSED, "the connection to " + this + " has been closed");
        }
    }

    private <T> T ask(OffloadHost.IoCall<T> request) {
        checkOpen();
        return OffloadHost.talkTo(this, request);
    }

    /** Returns the address at which the service's workers listen. A local worker uses the rank's, so that peers can reach it. */
    InetAddress workerAddress() {
        InetAddress service = client.address().getAddress();
        return service.isLoopbackAddress() ? OffloadHost.rankAddress(lease) : service;
    }

    /** Returns where this host listens for its workers. */
    InetAddress hostAddress() throws IOException {
        InetAddress rank = OffloadHost.rankAddress(lease);
        return rank.isLoopbackAddress() && !workerAddress().isLoopbackAddress()
                ? Interfaces.facing(client.address())
                : rank;
    }

    @Override
    public List<PluginInfo> plugins() {
        return ask(client::offer).plugins().stream()
                .map(plugin -> new PluginInfo(plugin.name(), plugin.version()))
                .toList();
    }

    @Override
    public SortedSet<Integer> cpus() {
        return Collections.unmodifiableSortedSet(
                new TreeSet<>(ask(client::offer).cpus()));
    }

    @Override
    public int maxWorkers() {
        return ask(client::offer).maxWorkers();
    }

    @Override
    public List<WorkerInfo> workers() {
        return ask(client::workers).stream().map(HostWorker::infoOf).toList();
    }

    @Override
    public Worker.Builder newWorker() {
        checkOpen();
        return new WorkerBuilder(this);
    }

    Worker start(WorkerSpec spec, int maxTasks) {
        return ask(() -> HostWorker.open(this, client.attach(spec), maxTasks));
    }

    @Override
    public void stopWorker(long id) {
        ask(() -> {
            client.stopWorker(id);
            return id;
        });
    }

    @Override
    public void close() {
        closed = true;
        lease.disown(this);
        List<YonderException> losses = new ArrayList<>();
        for (HostWorker worker : host.workers) {
            try {
                if (worker.service == this) {
                    worker.close();
                }
            } catch (YonderException e) {
                losses.add(e);
            }
        }
        if (!losses.isEmpty()) {
            losses.stream().skip(1).forEach(losses.getFirst()::addSuppressed);
            throw losses.getFirst();
        }
    }

    @Override
    public String toString() {
        return "the offload service at " + HostPort.format(client.address());
    }
}
