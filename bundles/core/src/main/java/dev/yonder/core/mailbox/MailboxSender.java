package dev.yonder.core.mailbox;

import dev.yonder.core.Fault;
import dev.yonder.core.Mapping;
import dev.yonder.core.SharedBlock;
import dev.yonder.core.memory.RawMemory;
import dev.yonder.core.route.PeerRoute;
import dev.yonder.core.wire.Frame;
import dev.yonder.core.wire.FrameKind;
import dev.yonder.core.wire.Outbox;
import java.lang.foreign.MemorySegment;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Sends fragments to one peer's mailbox: by a store while the direct lane is open, and otherwise as a frame. The caller holds the progress lock unless noted. A send returns false if the mailbox is full, and throws if the peer is out of reach.
 */
public final class MailboxSender {
    /** In a {@link FrameKind#MAILBOX}: the sender has no room. */
    static final long FULL = 1;

    private final PeerRoute route;
    private final MailboxReader own;
    private final MailboxWriter writer;
    private final boolean toSelf;

    /** Asked while the lane is open, until it has given the block. */
    private @Nullable Supplier<@Nullable SharedBlock> mapper;

    private @Nullable Mapping peer;
    private long peerBase;
    private long peerAddress;

    // The fragment that is being written.
    private long header;
    private boolean direct;

    private long creditWhenFull;
    private long creditWhenAsked = -1;

    // The stream's position after the last fragment that went as a frame, and what that was when the last step was
    // sent.
    private long framedUpTo;
    private long stepsUpTo;
    private volatile boolean sending;

    MailboxSender(PeerRoute route, MailboxReader own, long ringBytes, boolean toSelf) {
        this.route = route;
        this.own = own;
        this.toSelf = toSelf;
        writer = new MailboxWriter(ringBytes);
    }

    /** Sets the function that maps the peer's mailbox, or gives null while it cannot. */
    void mapBy(Supplier<@Nullable SharedBlock> newMapper) {
        mapper = newMapper;
    }

    /** Sends bytes of an array, from an offset in bytes. The caller has checked the bounds. */
    public boolean send(int kindAndFlags, long context, long key, long[] words, long offset, int length) {
        long address = begin(kindAndFlags, length);
        if (address == 0) {
            return false;
        }
        RawMemory.copy(words, RawMemory.LONG_ARRAY_START + offset, null, address, length);
        commit(context, key);
        return true;
    }

    /** If the copy throws, nothing is sent. */
    public boolean send(int kindAndFlags, long context, long key, MemorySegment source, long offset, int length) {
        long address = begin(kindAndFlags, length);
        if (address == 0) {
            return false;
        }
        RawMemory.copyFrom(source, offset, null, address, length);
        commit(context, key);
        return true;
    }

    /** Returns the address for the payload, or 0. */
    private long begin(int kindAndFlags, int length) {
        header = writer.place(kindAndFlags, length);
        if (header == 0 && !placeWithNewCredit(kindAndFlags, length)) {
            return 0;
        }
        direct = lane() != null;
        return direct ? peerAddress + MailboxLayout.offsetOf(header) : reserveFrame(length);
    }

    /** Returns the address for the body of a frame. Frames bypass the ring, and wait in the stream for a link. */
    private long reserveFrame(int length) {
        Fault refusal = route.refusal;
        if (refusal != null) {
            throw refusal.exception();
        }
        Outbox outbox = route.stream().outbox;
        long at = outbox.reserve(length);
        return outbox.address() + at;
    }

    /** Adds the reserved frame, and writes what the link takes. Returns the stream's position after the frame. */
    private long sendFrame(FrameKind kind, long a, long b, long c, int length) {
        Outbox outbox = route.stream().outbox;
        outbox.commit(Frame.head(kind, false, length), a, b, c, length);
        long position = outbox.written();
        route.connection().flush();
        if (outbox.hasUnsent()) {
            route.engine.noteActivity();
        }
        return position;
    }

    private boolean placeWithNewCredit(int kindAndFlags, int length) {
        creditWhenFull = own.credit();
        writer.onCredit(creditWhenFull);
        header = writer.place(kindAndFlags, length);
        return header != 0;
    }

    private @Nullable Mapping lane() {
        if (!route.hasLane() && !toSelf) {
            return null;
        }
        if (mapper != null) {
            map(mapper);
        }
        return peer;
    }

    private void map(Supplier<@Nullable SharedBlock> newMapper) {
        SharedBlock block = newMapper.get();
        if (block != null) {
            mapper = null;
            peer = block.mapping();
            peerBase = block.bodyOffset();
            peerAddress = peer.segment().address() + peerBase;
        }
    }

    private void commit(long context, long key) {
        writer.advance();
        boolean isStep = (MailboxLayout.kindAndFlagsOf(header) & Fragment.KIND) == Fragment.STEP;
        route.counters().countFragment(isStep, MailboxLayout.lengthOf(header));
        Mapping memory = peer;
        if (direct && memory != null) {
            MailboxWriter.publish(memory, peerBase, header, context, key);
            if (MailboxWriter.takeAsleep(memory, peerBase)) {
                signal(0);
            }
        } else {
            framedUpTo = sendFrame(FrameKind.FRAGMENT, context, header, key, MailboxLayout.lengthOf(header));
        }
        // A step that was stored is not read until the frames before it have come.
        if (stepsUpTo != framedUpTo && isStep) {
            stepsUpTo = framedUpTo;
            if (!haveStepsLeft()) {
                sending = true;
            }
        }
    }

    /** Tells the peer how many of its fragments have been read. */
    void sendCredit() {
        Mapping memory = lane();
        if (memory != null) {
            MailboxWriter.publishCredit(memory, peerBase, own.count());
        }
        if (memory == null || MailboxWriter.takeAsleep(memory, peerBase)) {
            signal(0);
        }
    }

    /** After a send has failed: has the peer's progress empty the mailbox, whatever its program is doing. */
    public void askForRoom() {
        if (creditWhenAsked != creditWhenFull) {
            creditWhenAsked = creditWhenFull;
            signal(FULL);
        }
    }

    private void signal(long flags) {
        if (toSelf) {
            route.engine.wake();
        } else if (!route.connection().isClosed()) {
            route.stream().outbox.reserve(0);
            sendFrame(FrameKind.MAILBOX, own.count(), flags, 0, 0);
        }
    }

    /** Returns the credit that the last failed send saw. There is no more room until {@link #credit()} differs. */
    public long creditWhenFull() {
        return creditWhenFull;
    }

    /** Any thread. */
    public long credit() {
        return own.credit();
    }

    /** Any thread: says whether fragments travel by stores, so that one may come with no progress cycle. */
    public boolean isDirect() {
        return route.hasLane();
    }

    /** Any thread: says whether a step, or a fragment before one, has yet to leave this process. */
    public boolean isSending() {
        return sending;
    }

    /** Any thread: returns why the peer is out of reach, or null. */
    public @Nullable Fault refusal() {
        return route.refusal;
    }

    private boolean haveStepsLeft() {
        return route.stream().outbox.sent() >= stepsUpTo && !route.connection().holdsBytes();
    }

    /** Returns true if the last step has just left. */
    boolean noteSent() {
        if (sending && haveStepsLeft()) {
            sending = false;
            return true;
        }
        return false;
    }
}
