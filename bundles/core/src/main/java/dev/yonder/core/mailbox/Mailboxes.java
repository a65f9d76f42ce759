package dev.yonder.core.mailbox;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.OwnedArena;
import dev.yonder.core.Progress;
import dev.yonder.core.SharedBlock;
import dev.yonder.core.member.PeerTable;
import dev.yonder.core.mesh.LocalMesh;
import dev.yonder.core.port.Ports;
import dev.yonder.core.progress.ProgressEngine;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.IntPredicate;
import java.util.function.LongPredicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * This rank's mailboxes, one for each peer that it exchanges fragments with. Each is made on first use by either side, serves
 * every context, and lasts until a regroup leaves its peer out. Thread-safe unless noted.
 */
public final class Mailboxes implements Progress.Task {
    /** The size of each mailbox's ring. */
    public final long ringBytes;

    final ProgressEngine engine;
    final Recipient recipient;

    private final PeerTable peers;
    private final LocalMesh mesh;

    /** By serial. Replaced with the progress lock held, when the job has grown. */
    private volatile AtomicReferenceArray<@Nullable Mailbox> byPeer;

    private final AtomicInteger watchers = new AtomicInteger();

    // Guarded by the progress lock.
    private Mailbox[] inUse = {};

    /** The arena of a mailbox that could not be made. It cannot close with the progress lock held. */
    private @Nullable OwnedArena spareArena;

    private boolean armed;
    private boolean closed;

    /** Takes the fragments that are not steps, with the progress lock held. */
    public interface Recipient {
        /** It has changed nothing if it throws. */
        void onFragment(Mailbox from, Fragment fragment);
    }

    /** Takes the size that the job had at its start, from which every rank works out the same ring. */
    public Mailboxes(LocalMesh mesh, int firstSize, Recipient recipient) {
        this.mesh = mesh;
        this.engine = mesh.engine;
        this.peers = mesh.peers;
        this.recipient = recipient;
        ringBytes = MailboxLayout.ringBytes(firstSize);
        byPeer = new AtomicReferenceArray<>(peers.size());
        mesh.routes.onMailboxFrames(peer -> with(peer).frames);
        mesh.openPort(Ports.MAILBOX, (source, _, name) -> mapLater(with(source.serial()), name));
    }

    /** Returns the mailbox of a serial, which may be this one. */
    public Mailbox with(int peer) {
        AtomicReferenceArray<@Nullable Mailbox> known = byPeer;
        Mailbox mailbox = peer < known.length() ? known.get(peer) : null;
        return mailbox != null ? mailbox : engine.call(() -> open(peer));
    }

    private Mailbox open(int peer) {
        if (peer >= byPeer.length()) {
            AtomicReferenceArray<@Nullable Mailbox> longer = new AtomicReferenceArray<>(peers.size());
            IntStream.range(0, byPeer.length()).forEach(serial -> longer.set(serial, byPeer.get(serial)));
            byPeer = longer;
        }
        Mailbox mailbox = byPeer.get(peer);
        if (mailbox != null) {
            return mailbox;
        }
        if (closed) {
            throw new YonderException(ErrorCode.CLOSED, "this rank has left its job");
        }
        OwnedArena arena = spareArena != null ? spareArena : mesh.memory().newArena();
        spareArena = arena;
        SharedBlock block = create(peer, arena);
        spareArena = null;
        mailbox = new Mailbox(this, arena, block, mesh.routes.to(peer), peer == peers.self());
        if (peer == peers.self()) {
            mailbox.sender.mapBy(() -> block);
        } else if (peers.isNeighbour(peer)) {
            ByteBuffer name = ByteBuffer.allocate(SharedBlock.Name.BYTES);
            block.name().write(name);
            mesh.target(peer).sendUnordered(Ports.MAILBOX, 0, name.array());
        }
        inUse = Arrays.copyOf(inUse, inUse.length + 1);
        inUse[inUse.length - 1] = mailbox;
        byPeer.set(peer, mailbox);
        return mailbox;
    }

    private SharedBlock create(int peer, OwnedArena arena) {
        try {
            return mesh.memory().createBlock(arena, 0, MailboxLayout.byteSize(ringBytes));
        } catch (IOException e) {
            throw new YonderException(
                    ErrorCode.NO_RESOURCES,
                    peers.ownName() + " cannot make a mailbox for " + peers.name(peer) + ": " + e.getMessage());
        }
    }

    /** Until the peer's mailbox is mapped, frames reach the same memory. */
    private void mapLater(Mailbox own, byte[] encodedName) {
        SharedBlock.Name name = SharedBlock.Name.read(ByteBuffer.wrap(encodedName));
        if (name.bodyBytes() == MailboxLayout.byteSize(ringBytes)) {
            own.sender.mapBy(mesh.memory().mapBlockLater(own.peer(), name, own.arena));
        }
    }

    /**
     * Until {@link #unwatch()}, fragments and credits wake this rank when it sleeps. Otherwise they wait for its next cycle, and
     * cost their sender nothing more than the store. The caller must run a cycle or note activity afterwards.
     */
    public void watch() {
        watchers.incrementAndGet();
    }

    public void unwatch() {
        watchers.decrementAndGet();
    }

    /** Dispatches every fragment that has arrived, so that a final check misses none. */
    public void dispatchAll() {
        engine.run(() -> Arrays.stream(inUse).forEach(Mailbox::dispatchAll));
    }

    /** Drops a context's unexpected steps. */
    public void discard(long context) {
        engine.run(() -> Arrays.stream(inUse).forEach(mailbox -> mailbox.discard(context)));
    }

    /** Returns a serial whose step nobody has taken, in one of the contexts that count. */
    public OptionalInt findUnanswered(LongPredicate counts) {
        dispatchAll();
        return engine.call(() -> Arrays.stream(inUse)
                .filter(mailbox -> mailbox.unexpectedContexts().stream().anyMatch(counts::test))
                .mapToInt(Mailbox::peer)
                .findAny());
    }

    @Override
    public int work(boolean thorough) {
        int work = 0;
        for (Mailbox mailbox : inUse) {
            try {
                work += mailbox.work();
            } catch (RuntimeException | Error e) {
                // A mailbox that throws in every cycle must not starve those after it.
                engine.report(e);
            }
        }
        return work;
    }

    @Override
    public boolean arm() {
        boolean quiet = true;
        if (watchers.get() > 0) {
            armed = true;
            for (Mailbox mailbox : inUse) {
                quiet &= mailbox.arm();
            }
        }
        return quiet;
    }

    @Override
    public void disarm() {
        if (armed) {
            armed = false;
            for (Mailbox mailbox : inUse) {
                mailbox.disarm();
            }
        }
    }

    /** Without the progress lock: gives back the memory for the failed peers that match. What has come from them can still be taken. */
    public void retire(IntPredicate which) {
        List<Mailbox> retired = engine.call(() -> {
            Map<Boolean, List<Mailbox>> parts =
                    Arrays.stream(inUse).collect(Collectors.partitioningBy(mailbox -> which.test(mailbox.peer())));
            inUse = parts.getOrDefault(false, List.of()).toArray(Mailbox[]::new);
            parts.getOrDefault(true, List.of()).forEach(Mailbox::retire);
            return parts.getOrDefault(true, List.of());
        });
        retired.forEach(mailbox -> mailbox.arena.close());
    }

    /** Without the progress lock, once the routes have closed: gives the memory back. */
    public void close() {
        List<OwnedArena> arenas = engine.call(() -> {
            List<OwnedArena> open = Stream.concat(
                            Arrays.stream(inUse).map(mailbox -> mailbox.arena), Stream.ofNullable(spareArena))
                    .toList();
            closed = true;
            inUse = new Mailbox[0];
            return open;
        });
        arenas.forEach(OwnedArena::close);
    }
}
