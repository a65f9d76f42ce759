package dev.yonder.core.collective;

import dev.yonder.Message;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.core.Buffers;
import dev.yonder.core.Fault;
import dev.yonder.core.Progress;
import dev.yonder.core.Promise;
import dev.yonder.core.mailbox.Mailbox;
import dev.yonder.core.mailbox.Mailboxes;
import dev.yonder.core.progress.ProgressEngine;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** The sends and receives of one context, whose arguments have been checked, as their callers run them. Thread-safe. */
final class MessageCalls {
    static final String RECEIVE = "receive";

    private static final int MAX_POLLS = 64;
    private static final Progress.Blocker ASYNC_SEND = new Progress.Blocker("sendAsync", "", List.of(), true);
    private static final Progress.Blocker ASYNC_RECEIVE = new Progress.Blocker("receiveAsync", "", List.of(), true);

    private final LocalContext context;
    private final ProgressEngine engine;
    private final Mailboxes mailboxes;
    private final Messages messages;
    private final Matcher matcher;

    MessageCalls(LocalContext context) {
        this.context = context;
        engine = context.contexts.engine;
        mailboxes = context.contexts.mailboxes;
        messages = context.contexts.messages;
        matcher = engine.call(() -> messages.matcherOf(context.id));
    }

    void send(MemorySegment source, int target, int tag) {
        Mailbox mailbox = mailboxOf(target);
        if (!trySend(mailbox, source, tag)) {
            Send send = new Send(context, source, target, tag, null);
            MessagePeer peer = add(mailbox, send);
            awaitSend(peer, send, target);
        }
    }

    @SuppressWarnings("NullAway") // Void has no other value.
    Request<Void> sendAsync(MemorySegment source, int target, int tag) {
        Mailbox mailbox = mailboxOf(target);
        Promise<@Nullable Void> promise = new Promise<>(engine, ASYNC_SEND);
        if (trySend(mailbox, source, tag)) {
            promise.complete(null);
        } else {
            add(mailbox, new Send(context, Allocations.readableByAny(source), target, tag, promise));
        }
        return promise;
    }

    private Mailbox mailboxOf(int member) {
        checkNotRevoked();
        return mailboxes.with(context.serialOf(member));
    }

    private void checkNotRevoked() {
        Fault revocation = context.revocation();
        if (revocation != null) {
            throw context.report(revocation);
        }
    }

    private boolean trySend(Mailbox mailbox, MemorySegment source, int tag) {
        Fault refusal = mailbox.sender.refusal();
        if (refusal != null) {
            context.contexts.messageCounts.fail(refusal.code(), refusal.text());
            throw context.report(refusal);
        }
        engine.lock();
        try {
            matcher.lastSender = Thread.currentThread().threadId();
            boolean sent = matcher.peer(mailbox).trySend(source, tag);
            if (sent) {
                context.contexts.messageCounts.count(0);
            }
            return sent;
        } finally {
            engine.unlock(false);
        }
    }

    private MessagePeer add(Mailbox mailbox, Send send) {
        engine.lock();
        try {
            MessagePeer peer = matcher.peer(mailbox);
            peer.add(send);
            return peer;
        } finally {
            engine.unlock(true);
        }
    }

    private void awaitSend(MessagePeer peer, Send send, int target) {
        BooleanSupplier over = send::holds;
        while (!send.ended) {
            send.needsOwner = false;
            if (engine.poll(send, false)) {
                continue;
            }
            try {
                context.waits().await(target, over, "send", false);
            } catch (YonderException e) {
                engine.run(() -> peer.giveUpUnlessAccepted(send, Fault.of(e)));
                engine.await(over);
            }
        }
        if (send.fault != null) {
            throw context.report(send.fault);
        }
    }

    Message receive(MemorySegment destination, int origin, int tag) {
        Receive receive = match(destination, origin, tag);
        return receive.ended && !receive.hasKeptParts ? resultOf(receive) : complete(receive);
    }

    Message receive(SegmentAllocator allocator, int origin, int tag) {
        Receive receive = match(null, origin, tag);
        Arrival message = receive.arrival;
        if (message == null) {
            return resultOf(receive);
        }
        MemorySegment destination;
        try {
            destination = Allocations.allocate(allocator, message.length);
        } catch (RuntimeException | Error e) {
            engine.run(() -> matcher.putBack(message));
            throw e;
        }
        engine.lock();
        try {
            receive.destination = destination;
            message.peer.deliver(message, receive);
        } finally {
            engine.unlock(false);
        }
        return complete(receive);
    }

    Request<Message> receiveAsync(MemorySegment destination, int origin, int tag, Object owner) {
        Receive receive = newReceive(destination, origin, tag);
        Promise<Message> promise = new Promise<>(engine, ASYNC_RECEIVE);
        receive.promise = promise;
        receive.owner = owner;
        try {
            advance(receive);
        } catch (RuntimeException | Error e) {
            if (giveUp(receive)) {
                throw e;
            }
        }
        return Buffers.isConfined(destination) ? new ConfinedRequest<>(promise, receive::storeKeptParts) : promise;
    }

    private Receive newReceive(@Nullable MemorySegment destination, int origin, int tag) {
        checkNotRevoked();
        return new Receive(context, destination, origin < 0 ? null : mailboxes.with(context.serialOf(origin)), tag);
    }

    /** Takes a receive as far as it can go now. */
    private void advance(Receive receive) {
        boolean dispatched = false;
        engine.lock();
        try {
            if (!receive.posted) {
                receive.posted = true;
                matcher.post(receive);
            }
            dispatched = receive.from != null && dispatch(receive.from, receive);
            if (receive.promise != null && !receive.isMatched()) {
                messages.list(matcher);
            }
        } finally {
            engine.unlock(dispatched);
        }
    }

    /** Caller holds the progress lock. Takes fragments up to the receive's own, so that later messages wait in the mailbox and need no copy. */
    private static boolean dispatch(Mailbox from, Receive receive) {
        int count = 0;
        for (; count < Mailbox.FRAGMENTS_PER_CYCLE && !receive.isMatched() && from.hasFragment(); count++) {
            from.dispatchFirst();
        }
        return count > 0;
    }

    /** Returns a receive that has matched a message or ended. */
    private Receive match(@Nullable MemorySegment destination, int origin, int tag) {
        Receive receive = newReceive(destination, origin, tag);
        Mailbox from = receive.from;
        try {
            // Other fragments also end a poll, and a stream of them must not keep the wait from checking for failures.
            for (int polls = 0; ; polls++) {
                advance(receive);
                if (receive.isMatched()) {
                    break;
                }
                if (polls == MAX_POLLS || !engine.poll(receive, from != null && from.sender.isDirect())) {
                    awaitMatch(receive, origin);
                    break;
                }
            }
        } catch (RuntimeException | Error e) {
            if (giveUp(receive)) {
                throw e;
            }
        }
        return receive;
    }

    /** Takes back a receive whose call has thrown. Returns false if it has been matched, and so must go on. */
    private boolean giveUp(Receive receive) {
        return engine.call(() -> matcher.withdraw(receive)) || !receive.isMatched();
    }

    private void awaitMatch(Receive receive, int origin) {
        BooleanSupplier matched = receive::isMatched;
        mailboxes.watch();
        try {
            if (origin < 0) {
                context.waits().awaitAnySender(matched);
            } else {
                context.waits().await(origin, matched, RECEIVE, true);
            }
        } catch (YonderException e) {
            context.contexts.messageCounts.fail(e.code(), String.valueOf(e.getMessage()));
            throw e;
        } finally {
            mailboxes.unwatch();
        }
    }

    /** Waits for the rest of a message that has been matched. */
    private Message complete(Receive receive) {
        BooleanSupplier over = () -> receive.ended || receive.hasKeptParts;
        for (boolean ended = false; !ended; ) {
            engine.await(over);
            ended = receive.ended;
            if (receive.hasKeptParts) {
                engine.run(receive::storeKeptParts);
            }
        }
        return resultOf(receive);
    }

    private Message resultOf(Receive receive) {
        if (receive.fault != null) {
            throw context.report(receive.fault);
        }
        return receive.message();
    }
}
