package dev.yonder.services.offload.host;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.control.JobKey;
import dev.yonder.core.Lease;
import dev.yonder.core.Buffers;
import dev.yonder.core.Region;
import dev.yonder.core.SharedBlock;
import dev.yonder.core.memory.StripeLocks;
import dev.yonder.core.Fault;
import dev.yonder.core.Progress;
import dev.yonder.core.Promise;
import dev.yonder.core.route.Messenger;
import dev.yonder.services.offload.circle.Circle;
import dev.yonder.services.offload.circle.Circles;
import dev.yonder.services.offload.circle.Layout;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BooleanSupplier;
import java.util.function.IntConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A domain from one start to its stop: a circle of all the hosts and workers. */
final class DomainRun {
    private static final int KEY_BYTES = 32;

    final Losses losses = new Losses();
    private final Lease lease;
    private final Map<Long, HostWorker> workers;
    private final List<Exposed> buffers;
    private final Supplier<@Nullable Fault> refusal;
    private final List<Enlistment> enlistments = new CopyOnWriteArrayList<>();
    private final Map<Long, Tasks> tasks = new ConcurrentHashMap<>();
    private volatile @Nullable Circle circle;
    private volatile Circle.@Nullable Seated seated;
    private volatile boolean ended;

    /** One of this host's buffers, with its block if workers can map it. */
    record Exposed(MemorySegment memory, @Nullable SharedBlock block) {}

    DomainRun(Lease lease, Map<Long, HostWorker> workers, List<Exposed> buffers, Supplier<@Nullable Fault> refusal) {
        this.lease = lease;
        this.workers = workers;
        this.buffers = buffers;
        this.refusal = refusal;
        workers.values().forEach(worker -> worker.domains.incrementAndGet());
    }

    /** Meets the other participants. After a failure, the caller still calls {@link #end()}. */
    void start(Circles circles, Rounds rounds, int index) {
        byte[] secret = new byte[KEY_BYTES];
        new SecureRandom().nextBytes(secret);
        JobKey key = JobKey.ofText(
                HexFormat.of().formatHex(rounds.gatherEqual(secret).getFirst()));
        List<byte[]> participants = rounds.gather(() -> describe(circles, key));
        Layout layout = new Layout(participants);
        if (layout.members().isEmpty()) {
            throw new YonderException(ErrorCode.INVALID_ARGUMENT, "no participant gave the domain a worker");
        }
        int host = layout.seats().stream()
                .filter(Layout.Seat::isHost)
                .toList()
                .get(index)
                .number();
        rounds.gather(() -> {
            sit(layout, host, participants);
            return Messenger.empty();
        });
    }

    private byte[] describe(Circles circles, JobKey key) throws IOException {
        InetAddress address = workers.isEmpty()
                ? Hosting.rankAddress(lease)
                : workers.values().iterator().next().service.hostAddress();
        Circle opened = circles.open(lease.parts().engine(), lease.settings(), key, address);
        circle = opened;
        List<Layout.Entry> entries = new ArrayList<>(List.of(new Layout.Entry(Layout.HOST, 0, opened.contact())));
        workers.forEach((id, worker) -> {
            enlistments.add(worker.enlist(key, id));
            entries.add(enlistments.getLast().entry);
        });
        buffers.forEach(buffer -> Buffers.checkSource(buffer.memory));
        return Layout.describe(
                buffers.stream()
                        .map(buffer -> new Layout.Buffer(
                                buffer.memory.address(),
                                buffer.memory.byteSize(),
                                buffer.memory.isReadOnly(),
                                buffer.block == null ? null : buffer.block.name()))
                        .toList(),
                entries);
    }

    private void sit(Layout layout, int host, List<byte[]> participants) throws IOException {
        Circle.Seated parts = Objects.requireNonNull(circle).sit(layout, host, layout::label, this::expose);
        seated = parts;
        for (int i = 0; i < enlistments.size(); i++) {
            enlistments.get(i).seat(host + 1 + i, true, participants);
            // So that its failure is noticed even if it is never used.
            parts.routes().target(host + 1 + i);
        }
    }

    private IntConsumer expose(Circle.Seated parts) {
        MemorySegment privateGuard = StripeLocks.newPrivateGuard();
        for (int index = 0; index < buffers.size(); index++) {
            Exposed buffer = buffers.get(index);
            // A worker of an earlier run may have died with a lock.
            MemorySegment guard =
                    buffer.block == null ? privateGuard : buffer.block.guard(0).fill((byte) 0);
            parts.routes().regions().expose(index + 1L, new Region(buffer.memory, guard));
        }
        int firstWorker = parts.self().number() + 1;
        return failed -> {
            if (failed >= firstWorker && failed - firstWorker < enlistments.size()) {
                enlistments.get(failed - firstWorker).close();
            }
        };
    }

    List<Long> members() {
        return Objects.requireNonNull(seated).layout().members().stream()
                .map(seat -> seat.entry().id())
                .toList();
    }

    Tasks tasksOf(long member) {
        Circle.Seated parts = Objects.requireNonNull(seated);
        int seat = parts.layout().member(member).number();
        return tasks.computeIfAbsent(member, _ -> new Tasks(parts, seat, "member " + member, this::refusal, losses));
    }

    private @Nullable Fault refusal() {
        Fault fault = refusal.get();
        return fault == null && ended
                ? new Fault(ErrorCode.CLOSED, "the client is from before the domain's last stop")
                : fault;
    }

    /**
     * Once commands are refused: finishes the work that was accepted, {@linkplain #end() ends}, and throws what was lost. It
     * waits for every command until the domain is closed, and from then on only while they are getting on.
     */
    void stop(BooleanSupplier closed, BooleanSupplier abandoned) {
        Progress engine = lease.parts().engine();
        Promise<Void> clients = Hosting.runInBackground(
                lease, "domain-flush", () -> tasks.values().forEach(Tasks::finishClients));
        try {
            engine.await(() -> abandoned.getAsBoolean() || clients.hasEnded());
            engine.await(() -> closed.getAsBoolean() || tasks.values().stream().allMatch(Tasks::isIdle));
            Tasks.finish(lease, tasks.values(), abandoned);
        } finally {
            end();
        }
        clients.join();
        losses.check("the domain");
    }

    /** Once: delivers what was submitted, lets this host's workers finish with the buffers, and leaves. */
    void end() {
        ended = true;
        Circle opened = circle;
        try {
            if (opened != null) {
                opened.flush();
            }
            enlistments.forEach(Enlistment::dismiss);
        } finally {
            enlistments.forEach(Enlistment::close);
            if (opened != null) {
                opened.close("the domain was closed before the command ended");
            }
            workers.values().forEach(worker -> worker.domains.decrementAndGet());
        }
    }
}
