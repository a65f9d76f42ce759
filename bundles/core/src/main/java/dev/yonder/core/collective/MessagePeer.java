package dev.yonder.core.collective;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Buffers;
import dev.yonder.core.Fault;
import dev.yonder.core.mailbox.Fragment;
import dev.yonder.core.mailbox.Mailbox;
import dev.yonder.core.mailbox.MailboxLayout;
import dev.yonder.core.mailbox.MailboxSender;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * The tagged messages between this rank and one peer on one context. A short message is sent eagerly, as one fragment. A long one
 * is offered, accepted once a receive has a place for it, and then sent in parts. The caller holds the progress lock.
 */
final class MessagePeer {
    static final int SHORT_BYTES = MailboxLayout.MAX_FRAGMENT_BYTES;

    /** What a peer always has room for in unreceived messages. It may hold up to {@link #REPORT_BYTES} more. */
    static final long UNRECEIVED_BYTES = 16 << 20;

    /** What each message counts for beyond its bytes. */
    static final long OVERHEAD_BYTES = 128;

    // The kinds of fragment. The key of the first two is the tag, and of the last one a number of bytes.
    static final int WHOLE = 1;
    static final int OFFER = 2;
    static final int ACCEPT = 3;
    static final int PART = 4;
    static final int CANCEL = 5;
    static final int RECEIVED = 6;

    /** Received bytes are reported this many at a time. */
    private static final long REPORT_BYTES = 256 << 10;

    private static final int PARTS_PER_CYCLE = 8;
    private static final long[] NO_WORDS = {};

    final Mailbox mailbox;

    /** The peer's messages that no receive has matched, oldest first. */
    final ArrayDeque<Arrival> unmatched = new ArrayDeque<>(2);

    /** Whether {@link Messages} has it among those with something under way. */
    boolean listed;

    private final Messages messages;
    private final MailboxSender sender;
    private final long contextId;

    // This rank's sends: not yet begun, offered, and accepted.
    private final ArrayDeque<Send> waiting = new ArrayDeque<>(0);
    private final Map<Long, Send> offered = new HashMap<>();
    private final ArrayDeque<Send> streaming = new ArrayDeque<>(0);

    /** By offer. */
    private final Map<Long, Receive> accepted = new HashMap<>();

    private final ArrayDeque<Answer> answers = new ArrayDeque<>(0);
    private long offers;
    private long unreceivedBytes;
    private long unreportedBytes;

    /** A fragment with no payload. */
    private record Answer(int kind, long key) {}

    MessagePeer(Messages messages, Mailbox mailbox, long contextId) {
        this.messages = messages;
        this.mailbox = mailbox;
        this.sender = mailbox.sender;
        this.contextId = contextId;
    }

    /** Sends a short message if none is ahead of it and there is room. */
    boolean trySend(MemorySegment source, int tag) {
        try {
            return source.byteSize() <= SHORT_BYTES && waiting.isEmpty() && sendWhole(source, tag);
        } catch (IllegalStateException | InternalError _) {
            // The source has been closed, which a queued send reports.
            return false;
        }
    }

    private boolean sendWhole(MemorySegment source, int tag) {
        int length = (int) source.byteSize();
        if (!mayHold(length) || !sender.send(WHOLE, contextId, tag, source, 0, length)) {
            return false;
        }
        unreceivedBytes += length + OVERHEAD_BYTES;
        return true;
    }

    private boolean mayHold(int length) {
        return unreceivedBytes + length + OVERHEAD_BYTES <= UNRECEIVED_BYTES + REPORT_BYTES || messages.isLeaving();
    }

    void add(Send send) {
        waiting.add(send);
        messages.contexts.messageCounts.addQueued(1);
        messages.list(this);
        work();
    }

    /** Gives a receive its message. The receive is not matched if this throws. */
    void match(Arrival message, Receive receive) {
        boolean copiesNow = receive.destination != null && receive.destination.isAccessibleBy(Thread.currentThread());
        if (message.offer != 0) {
            accepted.put(message.offer, receive);
        }
        if (!copiesNow) {
            message.fragment = message.fragment.keep();
        }
        boolean hasDestination = receive.destination != null;
        receive.arrival = message;
        if (hasDestination) {
            deliver(message, receive);
        }
    }

    /** Undoes a match with a receive that had no destination, and says whether the message is still to be had. */
    boolean unmatch(Arrival message) {
        boolean stays = message.offer == 0 || accepted.remove(message.offer) != null;
        if (!stays) {
            release(message);
        }
        return stays;
    }

    /** Starts to fill a receive from the message that it has matched, now that it has a destination. */
    void deliver(Arrival message, Receive receive) {
        if (message.offer != 0) {
            answer(ACCEPT, message.offer);
        } else {
            receive.take(message.fragment);
            receive.end(null);
        }
        release(message);
    }

    /** Gives the sender back the room that a message took. */
    private void release(Arrival message) {
        unreportedBytes += (message.offer != 0 ? 0 : message.length) + OVERHEAD_BYTES;
        if (unreportedBytes >= REPORT_BYTES) {
            answer(RECEIVED, unreportedBytes);
            unreportedBytes = 0;
        }
    }

    private void answer(int kind, long key) {
        answers.add(new Answer(kind, key));
        try {
            sendAnswers();
        } catch (OutOfMemoryError _) {
            // The caller's change stands, and a later cycle sends the answer.
        }
        if (!isIdle()) {
            messages.list(this);
        }
    }

    /** Takes a fragment that starts no message. One for a send or a receive that has been given up is dropped. */
    void onFragment(Fragment fragment) {
        long key = fragment.key();
        switch (fragment.kindAndFlags()) {
            case PART -> {
                Receive receive = accepted.get(key);
                if (receive != null && receive.take(fragment)) {
                    accepted.remove(key);
                    receive.end(null);
                }
            }
            case ACCEPT -> {
                Send send = offered.remove(key);
                if (send != null) {
                    streaming.add(send);
                }
            }
            case CANCEL -> onCancel(key);
            case RECEIVED -> unreceivedBytes -= key;
            default -> {}
        }
    }

    private void onCancel(long offer) {
        Receive receive = accepted.remove(offer);
        if (receive != null) {
            receive.end(new Fault(
                    ErrorCode.CLOSED,
                    "rank " + mailbox.rank() + " gave up the message that was being received",
                    mailbox.rank()));
            return;
        }
        for (Arrival message : unmatched) {
            if (message.offer == offer) {
                unmatched.remove(message);
                release(message);
                return;
            }
        }
    }

    boolean isIdle() {
        return countUnderWay() == 0 && answers.isEmpty();
    }

    /** Says whether a send has not yet been put in the peer's mailbox, or offered there. */
    boolean hasWaiting() {
        return !waiting.isEmpty();
    }

    /** Sends what there is room for, and returns how much that was. */
    int work() {
        int work = sendAnswers();
        for (Send send; (send = waiting.peek()) != null && step(send, waiting); ) {
            work++;
        }
        Send send;
        for (int i = 0; i < PARTS_PER_CYCLE && (send = streaming.peek()) != null && step(send, streaming); i++) {
            work++;
        }
        return work;
    }

    private int sendAnswers() {
        int sent = 0;
        for (Answer answer; (answer = answers.peek()) != null && sender.refusal() == null; answers.remove(), sent++) {
            if (!sender.send(answer.kind, contextId, answer.key, NO_WORDS, 0, 0)) {
                sender.askForRoom();
                break;
            }
        }
        return sent;
    }

    /** Sends the next fragment of the first send in a queue, and says whether anything changed. */
    private boolean step(Send send, ArrayDeque<Send> queue) {
        boolean isLong = send.source.byteSize() > SHORT_BYTES;
        if (send.offer == 0 && !mayHold(isLong ? 0 : (int) send.source.byteSize())) {
            return false;
        }
        if ((send.offer != 0 || !isLong) && !send.source.isAccessibleBy(Thread.currentThread())) {
            if (!send.needsOwner && (!send.blocked || sender.credit() != send.spentCredit)) {
                send.needsOwner = true;
                messages.contexts.engine.signal();
            }
            return false;
        }
        boolean interrupted = Thread.currentThread().isInterrupted();
        try {
            send.blocked = !(send.offer != 0 ? sendPart(send) : isLong ? sendOffer(send) : sendWhole(send));
            if (send.blocked) {
                send.spentCredit = sender.creditWhenFull();
                sender.askForRoom();
            }
            return !send.blocked;
        } catch (YonderException e) {
            queue.remove();
            cancel(send, Fault.of(e));
        } catch (IllegalStateException | InternalError _) {
            Buffers.restoreInterrupt(interrupted);
            queue.remove();
            cancel(send, new Fault(ErrorCode.CLOSED, "the source of a send was closed before it had left"));
        } catch (OutOfMemoryError e) {
            queue.remove();
            cancel(send, new Fault(ErrorCode.NO_RESOURCES, "no memory to send a message: " + e.getMessage()));
        }
        return true;
    }

    private boolean sendWhole(Send send) {
        boolean sent = sendWhole(send.source, send.tag);
        if (sent) {
            waiting.remove().end(null);
        }
        return sent;
    }

    private boolean sendOffer(Send send) {
        long[] fields = {send.source.byteSize(), offers + 1};
        boolean sent = sender.send(OFFER, contextId, send.tag, fields, 0, fields.length * Long.BYTES);
        if (sent) {
            send.offer = ++offers;
            unreceivedBytes += OVERHEAD_BYTES;
            offered.put(send.offer, waiting.remove());
        }
        return sent;
    }

    private boolean sendPart(Send send) {
        int length = (int) Math.min(SHORT_BYTES, send.source.byteSize() - send.sentBytes);
        boolean sent = sender.send(PART, contextId, send.offer, send.source, send.sentBytes, length);
        if (sent && (send.sentBytes += length) == send.source.byteSize()) {
            streaming.remove().end(null);
        }
        return sent;
    }

    /** Fails a send, unless it has ended or its receive is waiting for it. */
    void giveUpUnlessAccepted(Send send, Fault fault) {
        if (waiting.remove(send) || offered.remove(send.offer) != null) {
            cancel(send, fault);
        }
    }

    private void cancel(Send send, Fault fault) {
        send.end(fault);
        // The peer gets the revocation itself.
        if (send.offer != 0 && fault.code() != ErrorCode.REVOKED) {
            answer(CANCEL, send.offer);
        }
    }

    List<Send> sends() {
        return Stream.of(waiting, offered.values(), streaming)
                .flatMap(Collection::stream)
                .toList();
    }

    /** Fails what can no longer end well, and returns how much. A blocking send also finds out itself that nobody wants it. */
    int review() {
        LocalContext context = messages.contexts.find(contextId);
        Fault refusal = sender.refusal();
        Fault revocation = context == null ? null : context.revocation();
        // A rank that is closing still serves a message that both sides have agreed on.
        Fault stop = revocation != null ? revocation : refusal;
        Fault unwanted = stop != null || context == null || (waiting.isEmpty() && offered.isEmpty())
                ? stop
                : messages.obstacle(context, mailbox.peer(), "send");
        if (unwanted == null) {
            return 0;
        }
        messages.contexts.mailboxes.dispatchAll();
        int before = countUnderWay();
        sends().stream()
                .filter(send -> stop != null || send.isAsync())
                .forEach(send -> giveUpUnlessAccepted(send, unwanted));
        if (stop != null) {
            while (!streaming.isEmpty()) {
                cancel(streaming.remove(), stop);
            }
            accepted.values().forEach(receive -> receive.end(stop));
            accepted.clear();
        }
        if (refusal != null && refusal.code() != ErrorCode.NO_BACKEND) {
            answers.clear();
        }
        return before - countUnderWay();
    }

    private int countUnderWay() {
        return waiting.size() + offered.size() + streaming.size() + accepted.size();
    }
}
