package dev.yonder.services.offload.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.control.JobKey;
import dev.yonder.core.Fault;
import dev.yonder.core.Lease;
import dev.yonder.core.Mesh;
import dev.yonder.core.Progress;
import dev.yonder.core.Promise;
import dev.yonder.services.offload.protocol.Layout;
import dev.yonder.services.offload.protocol.Participant;
import java.io.IOException;
import java.net.InetAddress;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A domain from one start to its stop, with a mesh of all its hosts and workers. */
final class DomainRun {
    final LostCommands losses = new LostCommands();
    private final Lease lease;
    private final Map<Long, HostWorker> workers;
    private final List<HostMesh.Buffer> buffers;
    private final Supplier<@Nullable Fault> refusal;
    private final Map<Long, CommandSender> senders = new ConcurrentHashMap<>();
    private volatile @Nullable HostMesh hostMesh;
    private volatile @Nullable Layout layout;
    private volatile boolean ended;

    DomainRun(
            Lease lease,
            Map<Long, HostWorker> workers,
            List<HostMesh.Buffer> buffers,
            Supplier<@Nullable Fault> refusal) {
        this.lease = lease;
        this.workers = workers;
        this.buffers = buffers;
        this.refusal = refusal;
        workers.values().forEach(worker -> worker.domains.incrementAndGet());
    }

    /** Wires up with the other participants. After a failure, the caller still calls {@link #end()}. */
    void start(ExchangeRounds rounds) {
        // Every participant proposes a key, and all use the first.
        byte[] proposal = JobKey.random().text().getBytes(UTF_8);
        JobKey key = JobKey.ofText(new String(rounds.gatherEqual(proposal).getFirst(), UTF_8));
        List<byte[]> participants = rounds.gather(() -> openMesh(key).encode());
        Layout gathered =
                new Layout(true, participants.stream().map(Participant::decode).toList());
        if (gathered.workers().isEmpty()) {
            throw new YonderException(ErrorCode.INVALID_ARGUMENT, "no participant gave the domain a worker");
        }
        layout = gathered;
        rounds.gather(() -> {
            Objects.requireNonNull(hostMesh).start(gathered, buffers);
            return new byte[0];
        });
    }

    private Participant openMesh(JobKey key) throws IOException {
        InetAddress address = workers.isEmpty()
                ? OffloadHost.rankAddress(lease)
                : workers.values().iterator().next().service.hostAddress();
        HostMesh opened = new HostMesh(lease, key, address);
        hostMesh = opened;
        workers.forEach((id, worker) -> worker.addTo(opened, id));
        return opened.describe(buffers);
    }

    List<Long> members() {
        return Objects.requireNonNull(layout).workers().stream()
                .map(worker -> worker.entry().id())
                .toList();
    }

    CommandSender senderTo(long member) {
        Layout.MemberInfo worker = Objects.requireNonNull(layout).worker(member);
        Mesh mesh = Objects.requireNonNull(hostMesh).mesh;
        return senders.computeIfAbsent(member, _ -> new CommandSender(lease, mesh, worker, this::refusal, losses));
    }

    private @Nullable Fault refusal() {
        Fault fault = refusal.get();
        return fault == null && ended
                ? new Fault(ErrorCode.CLOSED, "the client is from before the domain's last stop")
                : fault;
    }

    /**
     * Finishes the accepted commands, calls {@link #end()}, and throws if any were lost. The caller refuses new commands first.
     * This waits for every command until the domain is closed, and from then on only while commands keep ending.
     */
    void stop(BooleanSupplier closed, BooleanSupplier abandoned) {
        Progress progress = lease.progress();
        Promise<Void> clients = OffloadHost.runInBackground(
                lease, "domain-flush", () -> senders.values().forEach(CommandSender::flushClients));
        try {
            progress.await(() -> abandoned.getAsBoolean() || clients.hasEnded());
            progress.await(
                    () -> closed.getAsBoolean() || senders.values().stream().allMatch(CommandSender::isIdle));
            CommandSender.finish(lease, senders.values(), abandoned);
        } finally {
            end();
        }
        clients.join();
        losses.check("the domain");
    }

    /** Delivers what was submitted, waits until this host's workers no longer use the buffers, and leaves. Call it once. */
    void end() {
        ended = true;
        try {
            Optional.ofNullable(hostMesh).ifPresent(HostMesh::removeWorkers);
        } finally {
            disconnect();
            workers.values().forEach(worker -> worker.domains.decrementAndGet());
        }
    }

    /** Fails the commands in flight, and ends every wait for a worker. Any thread. */
    void disconnect() {
        Optional.ofNullable(hostMesh)
                .ifPresent(opened -> opened.close("the domain was closed before the command ended"));
    }
}
