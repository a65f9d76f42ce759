package dev.yonder.core.rdma;

import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import dev.yonder.core.member.PeerEntry;
import dev.yonder.core.memory.Adapter;
import dev.yonder.core.memory.RegisteredBlock;
import dev.yonder.core.memory.RegisteredMemory;
import dev.yonder.core.ring.Operation;
import dev.yonder.core.wire.Frame;
import dev.yonder.core.wire.FrameKind;
import dev.yonder.core.wire.Outbox;
import dev.yonder.spi.transport.RdmaDevice.Registration;
import java.lang.foreign.MemorySegment;
import org.agrona.collections.Long2ObjectHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The RDMA keys that two members have lent each other for the life of one link. A key is asked for at a region's first use, and
 * recalled before the region is deregistered, so no transfer presents a stale one. The caller holds the progress lock.
 */
public final class RemoteKeys implements RegisteredBlock.Borrower {
    private static final long WRITABLE = 1;
    private static final long ATOMIC = 2;

    /** A refusal is never recalled, so past this many they are forgotten. */
    private static final int MAX_REFUSALS = 4096;

    private final Outbox outbox;
    private final RegisteredMemory memory;
    private final Adapter adapter;
    private final long epoch;
    private final PeerEntry peer;
    private final Long2ObjectHashMap<Key> borrowed = new Long2ObjectHashMap<>();
    private final Long2ObjectHashMap<RegisteredBlock> lent = new Long2ObjectHashMap<>();
    private int refusals;

    /** What the peer has said of one region. One that it keeps from RDMA has no bytes. */
    static final class Key {
        final long region;
        long address;
        long value;
        private long byteSize;
        private long rights;
        private boolean answered;
        private boolean recalled;
        private int users;

        private Key(long region) {
            this.region = region;
        }

        /** Says whether the device would serve the operation. The stream carries any other, and brings back its error. */
        boolean allows(Operation operation) {
            long extent = operation.pieces == null ? operation.length : operation.pieces.remoteExtent();
            long needed = operation.onNic ? ATOMIC : operation.kind == Operation.Kind.PUT ? WRITABLE : 0;
            return (rights & needed) == needed && operation.offset <= byteSize - extent;
        }
    }

    RemoteKeys(Outbox outbox, RegisteredMemory memory, Adapter adapter, long epoch, PeerEntry peer) {
        this.peer = peer;
        this.outbox = outbox;
        this.memory = memory;
        this.adapter = adapter;
        this.epoch = epoch;
    }

    /** Returns the peer's answer about a region, or null until it has come. */
    @Nullable
    Key find(long region) {
        Key key = borrowed.get(region);
        if (key == null) {
            borrowed.put(region, new Key(region));
            send(FrameKind.KEY_WANTED, region);
        }
        return key != null && key.answered ? key : null;
    }

    void use(Key key) {
        key.users++;
    }

    void finishWith(Key key) {
        key.users--;
        returnIfDue(key);
    }

    private void returnIfDue(Key key) {
        if (key.recalled && key.users == 0) {
            send(FrameKind.KEY_RETURNED, key.region);
        }
    }

    /** Takes a frame about keys. One from an earlier link is about keys that ended with it. */
    public static void onFrame(
            @Nullable RemoteKeys keys, Outbox outbox, Frame frame, MemorySegment buffer, long bodyAt) {
        if (keys != null && frame.b == keys.epoch) {
            keys.take(frame, buffer, bodyAt);
        } else if (frame.kind == FrameKind.KEY_WANTED) {
            refuse(outbox, frame);
        }
    }

    private void take(Frame frame, MemorySegment buffer, long bodyAt) {
        switch (frame.kind) {
            case KEY_WANTED -> lend(frame);
            case KEY -> learn(frame, buffer, bodyAt);
            case KEY_RECALLED -> {
                Key key = borrowed.remove(frame.a);
                if (key != null) {
                    key.recalled = true;
                    returnIfDue(key);
                }
            }
            default -> {
                RegisteredBlock block = lent.remove(frame.a);
                if (block != null) {
                    block.giveBack(this);
                }
            }
        }
    }

    private void lend(Frame request) {
        RegisteredBlock block = peer.reaches(request.a) ? memory.region(request.a) : null;
        Registration registration = block == null ? null : block.on(adapter);
        if (block == null || registration == null) {
            refuse(outbox, request);
            return;
        }
        long key = registration.key();
        long rights = (block.isWritable() ? WRITABLE : 0) | (block.takesAtomicsFrom(adapter) ? ATOMIC : 0);
        long at = outbox.reserve(Frame.KEY_BYTES);
        outbox.buffer().set(JAVA_LONG_UNALIGNED, at, block.address());
        outbox.buffer().set(JAVA_LONG_UNALIGNED, at + 8, block.byteSize());
        outbox.buffer().set(JAVA_LONG_UNALIGNED, at + 16, rights);
        outbox.commit(Frame.head(FrameKind.KEY, false, Frame.KEY_BYTES), request.a, epoch, key, Frame.KEY_BYTES);
        block.lend(this);
        lent.put(request.a, block);
    }

    private static void refuse(Outbox outbox, Frame request) {
        outbox.add(Frame.head(FrameKind.KEY, false, 0), request.a, request.b, 0);
    }

    private void learn(Frame frame, MemorySegment buffer, long bodyAt) {
        Key key = borrowed.get(frame.a);
        if (key == null || key.answered) {
            return;
        }
        if (frame.length == Frame.KEY_BYTES) {
            key.value = frame.c;
            key.address = buffer.get(JAVA_LONG_UNALIGNED, bodyAt);
            key.byteSize = buffer.get(JAVA_LONG_UNALIGNED, bodyAt + 8);
            key.rights = buffer.get(JAVA_LONG_UNALIGNED, bodyAt + 16);
        } else if (++refusals > MAX_REFUSALS) {
            borrowed.values().removeIf(known -> known.answered && known.byteSize == 0);
            refusals = 1;
        }
        key.answered = true;
    }

    @Override
    public void recall(RegisteredBlock block) {
        send(FrameKind.KEY_RECALLED, block.region);
    }

    private void send(FrameKind kind, long region) {
        outbox.add(Frame.head(kind, false, 0), region, epoch, 0);
    }

    /** The link is closed, so the peer can no longer use its keys. */
    void close() {
        lent.values().forEach(block -> block.giveBack(this));
    }
}
