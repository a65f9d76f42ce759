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
import java.util.OptionalInt;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.LongPredicate;
import org.jspecify.annotations.Nullable;

/**
 * This rank's mailboxes, one for each peer that it exchanges fragments with. Each is made on first use by either side, serves
 * every context, and lasts. Thread-safe unless noted.
 */
public final class Mailboxes implements Progress.Task {
    /** The size of each mailbox's ring. */
    public final long ringBytes;

    final ProgressEngine engine;
    final Recipient recipient;

    private final PeerTable peers;
    private final LocalMesh mesh;
    private final OwnedArena arena;
    private final AtomicReferenceArray<@Nullable Mailbox> byPeer;
    private final AtomicInteger watchers = new AtomicInteger();

    // Guarded by the progress lock.
    private Mailbox[] inUse = {};
    private boolean armed;
    private boolean closed;

    /** Takes the fragments that are not steps, with the progress lock held. */
    public interface Recipient {
        /** It has changed nothing if it throws. */
        void onFragment(Mailbox from, Fragment fragment);
    }

    public Mailboxes(LocalMesh mesh, Recipient recipient) {
        this.mesh = mesh;
        this.engine = mesh.engine;
        this.peers = mesh.peers;
        this.recipient = recipient;
        ringBytes = MailboxLayout.ringBytes(peers.size());
        arena = mesh.memory().newArena();
        byPeer = new AtomicReferenceArray<>(peers.size());
        mesh.routes.onMailboxFrames(peer -> with(peer).frames);
        mesh.openPort(
                Ports.MAILBOX, (source, _, name) -> with(source.serial()).sender.mapBy(() -> map(name)));
    }

    /** Returns the mailbox of a world rank, which may be this one. */
    public Mailbox with(int peer) {
        Mailbox mailbox = byPeer.get(peer);
        return mailbox != null ? mailbox : engine.call(() -> open(peer));
    }

    private Mailbox open(int peer) {
        Mailbox mailbox = byPeer.get(peer);
        if (mailbox != null) {
            return mailbox;
        }
        SharedBlock block = create(peer);
        mailbox = new Mailbox(this, peer, block, mesh.routes.to(peer), peer == peers.self());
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

    private SharedBlock create(int peer) {
        if (closed) {
            throw new YonderException(ErrorCode.CLOSED, "this rank has left its job");
        }
        try {
            return mesh.memory().createBlock(arena, 0, MailboxLayout.byteSize(ringBytes));
        } catch (IOException e) {
            throw new YonderException(
                    ErrorCode.NO_RESOURCES,
                    "rank " + peers.self() + " cannot make a mailbox for rank " + peer + ": " + e.getMessage());
        }
    }

    private @Nullable SharedBlock map(byte[] encodedName) {
        SharedBlock.Name name = SharedBlock.Name.read(ByteBuffer.wrap(encodedName));
        try {
            return name.bodyBytes() == MailboxLayout.byteSize(ringBytes)
                    ? mesh.memory().mapBlock(name, arena)
                    : null;
        } catch (IOException _) {
            // Frames reach the same memory.
            return null;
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

    /** Returns a world rank whose step nobody has taken, in one of the contexts that count. */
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

    /** Without the progress lock, once the routes have closed: gives the memory back. */
    public void close() {
        engine.run(() -> {
            closed = true;
            inUse = new Mailbox[0];
        });
        arena.close();
    }
}
