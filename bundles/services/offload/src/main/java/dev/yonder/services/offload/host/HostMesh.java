package dev.yonder.services.offload.host;

import dev.yonder.control.ControlChannel;
import dev.yonder.control.JobKey;
import dev.yonder.control.offload.ServiceClient;
import dev.yonder.core.Buffers;
import dev.yonder.core.Lease;
import dev.yonder.core.Mesh;
import dev.yonder.core.Region;
import dev.yonder.core.SharedBlock;
import dev.yonder.core.Target;
import dev.yonder.services.offload.protocol.Layout;
import dev.yonder.services.offload.protocol.Participant;
import dev.yonder.services.offload.protocol.WorkerProtocol;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.SocketTimeoutException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/**
 * A host's end of a mesh, with the control connections that keep its own workers in that mesh. One thread sets it up, and any
 * thread may close it. Caller must not hold the progress lock.
 */
final class HostMesh {
    final Mesh mesh;
    private final JobKey key;
    private final List<Participant.Entry> processes = new ArrayList<>();

    /** In the order of the workers' serials, which follow the host's. */
    private final List<Connection> connections = new CopyOnWriteArrayList<>();

    private final List<Connection> started = new CopyOnWriteArrayList<>();

    private record Connection(ControlChannel channel, ServiceClient service) {
        /** Waits for as long as the worker's service is reachable. */
        void awaitAnswer() throws IOException {
            while (true) {
                try {
                    channel.receive();
                    return;
                } catch (SocketTimeoutException _) {
                    service.connect().close();
                }
            }
        }
    }

    /** One of this host's buffers, with its block if workers can map it. */
    record Buffer(MemorySegment memory, @Nullable SharedBlock block) {
        Participant.Buffer describe() {
            Buffers.checkSource(memory);
            return new Participant.Buffer(
                    memory.address(), memory.byteSize(), memory.isReadOnly(), block == null ? null : block.name());
        }
    }

    HostMesh(Lease lease, JobKey key, InetAddress address) throws IOException {
        this.key = key;
        mesh = lease.openMesh(lease.settings(), key, address);
        processes.add(new Participant.Entry(-1, 0, mesh.contact()));
    }

    /** Has a worker open its end of the mesh. From now on this owns the channel, even if the call fails. */
    Participant.Entry addWorker(HostService service, ControlChannel channel, long id, int maxTasks) throws IOException {
        connections.add(new Connection(channel, service.client));
        Settings settings = service.lease.settings();
        channel.setTimeout(settings.timeout());
        WorkerProtocol.Open open = new WorkerProtocol.Open(key, service.workerAddress(), settings);
        String contact = channel.ask(open.encode()).getFirst();
        processes.add(new Participant.Entry(id, maxTasks, contact));
        return processes.getLast();
    }

    Participant describe(List<Buffer> buffers) {
        return new Participant(buffers.stream().map(Buffer::describe).toList(), List.copyOf(processes));
    }

    /** Adds the members, exposes the buffers, and starts this end and those of the host's workers. */
    void start(Layout layout, List<Buffer> buffers) throws IOException {
        layout.addTo(mesh);
        Region privateLocks = mesh.memory().privateRegion(MemorySegment.NULL);
        for (int index = 0; index < buffers.size(); index++) {
            MemorySegment memory = buffers.get(index).memory;
            SharedBlock block = buffers.get(index).block;
            if (block != null) {
                // A worker of an earlier run may have died while it held a stripe lock.
                block.clearLocks();
            }
            Region region = block == null ? privateLocks.withMemory(memory) : block.region(0, memory);
            mesh.memory().expose(Participant.Buffer.regionId(index), region);
        }
        int firstWorker = mesh.members().self() + 1;
        Runnable _ = mesh.onFailure(serial -> {
            if (serial >= firstWorker && serial - firstWorker < connections.size()) {
                WorkerProtocol.disconnect(connections.get(serial - firstWorker).channel);
            }
        });
        mesh.start();
        List<String> request = layout.encode();
        for (int i = 0; i < connections.size(); i++) {
            connections.get(i).channel.ask(request);
            started.add(connections.get(i));
            // Watches for the worker's failure even if it is never used.
            Target _ = mesh.target(firstWorker + i);
        }
    }

    /** Delivers what was sent. Then waits until each worker has left the mesh or failed, or its service does not answer. */
    void removeWorkers() {
        mesh.flush();
        for (Connection connection : started) {
            try (ControlChannel channel = connection.channel) {
                channel.send(List.of(WorkerProtocol.LEAVE));
                connection.awaitAnswer();
            } catch (IOException _) {
                // The worker has gone already.
            }
        }
    }

    /** Leaves at once, as {@link Mesh#close} does, and disconnects the workers. */
    void close(String why) {
        mesh.close(why);
        connections.forEach(connection -> WorkerProtocol.disconnect(connection.channel));
    }
}
