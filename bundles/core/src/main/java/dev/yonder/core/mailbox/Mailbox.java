package dev.yonder.core.mailbox;

import dev.yonder.core.OwnedArena;
import dev.yonder.core.SharedBlock;
import dev.yonder.core.member.PeerEntry;
import dev.yonder.core.route.PeerRoute;
import dev.yonder.core.wire.Frame;
import dev.yonder.core.wire.FrameHandler;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.util.ArrayDeque;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The fragments from one peer, in the order of sending, and the sender for those that go to it. The caller holds the progress lock unless noted.
 *
 * <p>A collective's step stays in the mailbox until the collective takes it. It is copied to the unexpected queue only if it
 * blocks another context's fragment or a message, or if the peer has no room. Other fragments go to the {@link Mailboxes.Recipient}.
 * Callers keep a context's id boxed, so that looking for its steps allocates nothing.
 */
public final class Mailbox {
    public static final int FRAGMENTS_PER_CYCLE = 64;

    public final MailboxSender sender;
    final FrameHandler frames = new Frames();

    private final Mailboxes mailboxes;
    private final PeerEntry peer;
    final OwnedArena arena;
    private final MemorySegment body;
    private final MailboxReader reader;

    /** By context. No queue is empty. */
    private final Map<Long, ArrayDeque<Fragment>> unexpected = new ConcurrentHashMap<>();

    private volatile int unexpectedContexts;

    /** The fragments before this one have been looked at by a cycle, and so has this credit. */
    private long noticed;

    private long noticedCredit;
    private boolean peerIsFull;

    Mailbox(Mailboxes mailboxes, OwnedArena arena, SharedBlock block, PeerRoute route, boolean toSelf) {
        this.mailboxes = mailboxes;
        this.peer = route.entry;
        this.arena = arena;
        body = block.body();
        reader = new MailboxReader(block.mapping(), block.bodyOffset(), mailboxes.ringBytes);
        sender = new MailboxSender(route, reader, mailboxes.ringBytes, toSelf);
    }

    /** Returns the serial. */
    public int peer() {
        return peer.serial();
    }

    /** Returns the peer's world rank. */
    public int rank() {
        return peer.rank();
    }

    /** Any thread: says whether any fragment is waiting in the mailbox's memory. */
    public boolean hasFragment() {
        return reader.hasArrived(reader.count());
    }

    /** Any thread: says whether a step of the context is next. One behind other fragments is found after a progress cycle. */
    public boolean hasStep(Long context) {
        return reader.isStep(reader.count(), context) || hasUnexpected(context);
    }

    /** Any thread: says whether {@link #nextStep} may find a step, even if no progress cycle has run. */
    public boolean mayHaveStep(Long context) {
        return hasFragment() || hasUnexpected(context);
    }

    private boolean hasUnexpected(Long context) {
        return unexpectedContexts != 0 && unexpected.containsKey(context);
    }

    /** Returns the context's next step, or null. The caller must {@link #drop} it before it releases the lock. */
    public @Nullable Fragment nextStep(Long context) {
        return unexpectedContexts == 0 && reader.isStep(reader.count(), context) ? reader.first() : findStep(context);
    }

    private @Nullable Fragment findStep(Long context) {
        ArrayDeque<Fragment> earlier = unexpectedContexts == 0 ? null : unexpected.get(context);
        if (earlier != null) {
            return earlier.getFirst();
        }
        for (int i = 0; i < FRAGMENTS_PER_CYCLE && hasFragment(); i++) {
            if (reader.isStep(reader.count(), context)) {
                return reader.first();
            }
            dispatchFirst();
            mailboxes.engine.signal();
        }
        return null;
    }

    public void drop(Fragment step) {
        if (reader.isFirst(step)) {
            dropFirst();
        } else {
            dropUnexpected(step.context);
        }
    }

    private void dropFirst() {
        if (reader.drop()) {
            sender.sendCredit();
        }
    }

    private void dropUnexpected(long context) {
        unexpected.computeIfPresent(context, (_, steps) -> {
            steps.removeFirst();
            return steps.isEmpty() ? null : steps;
        });
        unexpectedContexts = unexpected.size();
    }

    /** Moves the first fragment to the unexpected queue, or gives it to the recipient. There must be one. If that throws, the fragment stays. */
    public void dispatchFirst() {
        Fragment fragment = reader.first();
        if ((fragment.kindAndFlags & Fragment.KIND) == Fragment.STEP) {
            Fragment copy = fragment.keep();
            unexpected
                    .computeIfAbsent(fragment.context, _ -> new ArrayDeque<>(2))
                    .add(copy);
            unexpectedContexts = unexpected.size();
        } else {
            mailboxes.recipient.onFragment(this, fragment);
        }
        dropFirst();
    }

    /** Dispatches all that has arrived by now. */
    void dispatchAll() {
        for (int i = 0; i < MailboxLayout.SLOTS && hasFragment(); i++) {
            dispatchFirst();
        }
    }

    /** For a peer that has failed, before the arena closes: keeps what has arrived, and reads nothing more. */
    void retire() {
        dispatchAll();
        reader.retire();
    }

    Set<Long> unexpectedContexts() {
        return unexpected.keySet();
    }

    void discard(long context) {
        unexpected.remove(context);
        unexpectedContexts = unexpected.size();
    }

    /** Does this mailbox's part of a progress cycle. New steps and credits do not count as work, but wake their waiters. */
    int work() {
        noticed = Math.max(noticed, reader.count());
        int work = sender.noteSent() ? 1 : 0;
        return hasNews() ? work + dispatchNew() : work;
    }

    private boolean hasNews() {
        return reader.hasArrived(noticed) || reader.credit() != noticedCredit || peerIsFull;
    }

    private int dispatchNew() {
        noticedCredit = reader.credit();
        int work = 0;
        if (peerIsFull) {
            dispatchAll();
            peerIsFull = false;
            work++;
        }
        while (work < FRAGMENTS_PER_CYCLE && reader.hasArrived(firstUnnoticed())) {
            if (reader.isStep(noticed, reader.contextOf(reader.count()))) {
                noticed++;
            } else {
                dispatchFirst();
                work++;
            }
        }
        mailboxes.engine.signal();
        return work;
    }

    private long firstUnnoticed() {
        noticed = Math.max(noticed, reader.count());
        return noticed;
    }

    /** Asks the peer to wake this rank, and says whether nothing has come since the last cycle. */
    boolean arm() {
        reader.setAsleep(true);
        noticed = Math.max(noticed, reader.count());
        return !hasNews();
    }

    void disarm() {
        reader.setAsleep(false);
    }

    /** Does for the peer's frames what the peer would have done by stores. */
    private final class Frames implements FrameHandler {
        @Override
        public boolean onWhole(Frame frame, MemorySegment buffer, long bodyAt) {
            reader.onCreditFrame(frame.a);
            peerIsFull |= frame.b == MailboxSender.FULL;
            return true;
        }

        @Override
        public MemorySegment destination(Frame frame) throws ProtocolException {
            if (MailboxLayout.lengthOf(frame.b) != frame.length
                    || !MailboxLayout.isInBounds(frame.b, mailboxes.ringBytes)) {
                throw new ProtocolException("a fragment of " + frame.length + " bytes that is outside its mailbox");
            }
            frame.bodyOffset = MailboxLayout.offsetOf(frame.b);
            return body;
        }

        @Override
        public void onStreamed(Frame frame, boolean intact) {
            if (intact) {
                reader.publish(frame.b, frame.a, frame.c);
            }
        }
    }
}
