package dev.yonder.core.mailbox;
import dev.yonder.core.SharedBlock;

import dev.yonder.core.route.FrameRoute;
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
 * The letters from one peer, in the order of sending, and the way back to it. Under the role unless noted.
 *
 * <p>A step stays where it arrived until its collective takes it. It is set aside as a copy only if it is in the way of another
 * context's letter or of a message, or if the peer has no room. Other letters go to the {@link Mailboxes.Recipient}.
 * Callers keep a context's id boxed, so that looking for its steps allocates nothing.
 */
public final class Mailbox {
    public static final int LETTERS_A_TURN = 64;

    public final MailboxSender outlet;
    final FrameHandler frames = new Frames();

    private final Mailboxes mailboxes;
    private final int peer;
    private final MemorySegment body;
    private final MailboxReader reader;

    /** By context. No queue is empty. */
    private final Map<Long, ArrayDeque<Fragment>> setAside = new ConcurrentHashMap<>();

    private volatile int setAsideContexts;

    /** The letters before this one have been looked at by a turn, and so has this credit. */
    private long noticed;

    private long noticedCredit;
    private boolean peerIsFull;

    Mailbox(Mailboxes mailboxes, int peer, SharedBlock block, FrameRoute route, boolean toSelf) {
        this.mailboxes = mailboxes;
        this.peer = peer;
        body = block.body();
        reader = new MailboxReader(block.mapping(), block.bodyOffset(), mailboxes.ringBytes);
        outlet = new MailboxSender(route, reader, mailboxes.ringBytes, toSelf);
    }

    /** Returns the world rank. */
    public int peer() {
        return peer;
    }

    /** Any thread: says whether any letter is waiting in the mailbox's memory. */
    public boolean hasLetter() {
        return reader.hasArrived(reader.count());
    }

    /** Any thread: says whether a step of the context is next. One behind other letters is after a turn. */
    public boolean hasStep(Long context) {
        return reader.isStep(reader.count(), context) || hasSetAside(context);
    }

    /** Any thread: says whether {@link #nextStep} is worth calling, with no turn taken. */
    public boolean mayHaveStep(Long context) {
        return hasLetter() || hasSetAside(context);
    }

    private boolean hasSetAside(Long context) {
        return setAsideContexts != 0 && setAside.containsKey(context);
    }

    /** Returns the context's next step, or null. The caller must {@link #drop} it before it gives up the role. */
    public @Nullable Fragment nextStep(Long context) {
        return setAsideContexts == 0 && reader.isStep(reader.count(), context) ? reader.first() : findStep(context);
    }

    private @Nullable Fragment findStep(Long context) {
        ArrayDeque<Fragment> earlier = setAsideContexts == 0 ? null : setAside.get(context);
        if (earlier != null) {
            return earlier.getFirst();
        }
        for (int i = 0; i < LETTERS_A_TURN && hasLetter(); i++) {
            if (reader.isStep(reader.count(), context)) {
                return reader.first();
            }
            passOnFirst();
            mailboxes.engine.signal();
        }
        return null;
    }

    public void drop(Fragment step) {
        if (reader.isFirst(step)) {
            dropFirst();
        } else {
            dropSetAside(step.context);
        }
    }

    private void dropFirst() {
        if (reader.drop()) {
            outlet.sendCredit();
        }
    }

    private void dropSetAside(long context) {
        setAside.computeIfPresent(context, (_, steps) -> {
            steps.removeFirst();
            return steps.isEmpty() ? null : steps;
        });
        setAsideContexts = setAside.size();
    }

    /** Sets the first letter aside, or gives it to the recipient. There must be one. If that throws, the letter stays. */
    public void passOnFirst() {
        Fragment letter = reader.first();
        if ((letter.kindAndFlags & Fragment.KIND) == Fragment.STEP) {
            Fragment copy = letter.keep();
            setAside.computeIfAbsent(letter.context, _ -> new ArrayDeque<>(2)).add(copy);
            setAsideContexts = setAside.size();
        } else {
            mailboxes.recipient.onLetter(this, letter);
        }
        dropFirst();
    }

    /** Passes on all that has arrived by now. */
    void passOnAll() {
        for (int i = 0; i < MailboxLayout.SLOTS && hasLetter(); i++) {
            passOnFirst();
        }
    }

    Set<Long> contextsSetAside() {
        return setAside.keySet();
    }

    void discard(long context) {
        setAside.remove(context);
        setAsideContexts = setAside.size();
    }

    /** Takes one turn. Steps that stay and credits are no work, but wake their waiters. */
    int work() {
        noticed = Math.max(noticed, reader.count());
        int work = outlet.noteSent() ? 1 : 0;
        return hasNews() ? work + sort() : work;
    }

    private boolean hasNews() {
        return reader.hasArrived(noticed) || reader.credit() != noticedCredit || peerIsFull;
    }

    private int sort() {
        noticedCredit = reader.credit();
        int work = 0;
        if (peerIsFull) {
            passOnAll();
            peerIsFull = false;
            work++;
        }
        while (work < LETTERS_A_TURN && reader.hasArrived(firstUnnoticed())) {
            if (reader.isStep(noticed, reader.contextOf(reader.count()))) {
                noticed++;
            } else {
                passOnFirst();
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

    /** Asks the peer to wake this rank, and says whether nothing has come since the last turn. */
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
                throw new ProtocolException("a letter of " + frame.length + " bytes that is outside its mailbox");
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
