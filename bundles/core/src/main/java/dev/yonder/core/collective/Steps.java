package dev.yonder.core.collective;

import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.ReduceOp;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.core.Progress;
import dev.yonder.core.mailbox.Fragment;
import dev.yonder.core.mailbox.Mailbox;
import dev.yonder.core.mailbox.MailboxSender;
import dev.yonder.core.mailbox.Mailboxes;
import dev.yonder.core.progress.OutOfLine;
import dev.yonder.core.progress.ProgressEngine;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.util.HashSet;
import java.util.Objects;
import java.util.Set;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Sends and receives the steps of one context's collectives, and waits for them. For the thread that has the collective. The
 * caller of a {@code try} method holds the progress lock; the other methods take it themselves.
 */
final class Steps implements Progress.Condition {
    private static final int MAX_POLLS = 64;
    private static final MemorySegment NOTHING = MemorySegment.ofArray(new long[0]);
    private static final MethodHandle SEND = OutOfLine.find(
            MethodHandles.lookup(), "sendOutOfLine", void.class, int.class, MemorySegment.class, long.class, int.class);
    private static final MethodHandle RECEIVE = OutOfLine.find(
            MethodHandles.lookup(),
            "receiveOutOfLine",
            void.class,
            int.class,
            MemorySegment.class,
            long.class,
            int.class,
            DataType.class,
            ReduceOp.class);

    /** What each step of the current call carries. */
    long digest;

    private final LocalContext context;
    private final Long contextId;
    private final Collective collective;
    private final ProgressEngine engine;
    private final Mailboxes mailboxes;
    private final MethodHandle send = SEND;
    private final MethodHandle receive = RECEIVE;

    /** The members whose steps had not left this process when they were sent. */
    private final Set<Integer> unsent = new HashSet<>();

    // What the last try that failed is waiting for: a member's step, or more credit than this.
    private int awaited;
    private @Nullable Mailbox polled;
    private long spentCredit;
    private boolean awaitsRoom;
    private int polls;

    Steps(LocalContext context, Collective collective) {
        this.context = context;
        this.contextId = context.id;
        this.collective = collective;
        this.engine = context.contexts.engine;
        this.mailboxes = context.contexts.mailboxes;
    }

    Mailbox mailboxOf(int member) {
        return mailboxes.with(context.serialOf(member));
    }

    boolean trySend(int member, int flags, long[] words, long offset, int length) {
        MailboxSender sender = mailboxOf(member).sender;
        return noteSend(member, sender, sender.send(flags, context.id, digest, words, offset, length));
    }

    private boolean noteSend(int member, MailboxSender sender, boolean sent) {
        if (!sent) {
            awaited = member;
            awaitsRoom = true;
            spentCredit = sender.creditWhenFull();
            return false;
        }
        polls = 0;
        if (sender.isSending()) {
            unsent.add(member);
        }
        return true;
    }

    /** Returns the member's next step, which the caller must drop, or null. */
    @Nullable
    Fragment tryReceive(int member, Mailbox mailbox) {
        Fragment step = mailbox.nextStep(contextId);
        if (step == null) {
            awaited = member;
            awaitsRoom = false;
        } else {
            polls = 0;
        }
        return step;
    }

    boolean matches(Fragment step, int length) {
        return step.key() == digest && step.length() == length;
    }

    /** Runs rounds to their end. */
    void complete(Rounds rounds) {
        while (true) {
            engine.lock();
            try {
                if (rounds.advance()) {
                    return;
                }
            } finally {
                engine.unlock(false);
            }
            await();
        }
    }

    /** The rest are for the steps after the rounds, which have shown that the calls match. */
    void send(int member, MemorySegment source, long offset, int length) {
        try {
            send.invokeExact(this, member, source, offset, length);
        } catch (Throwable e) {
            throw OutOfLine.unchecked(e);
        }
    }

    void sendOutOfLine(int member, MemorySegment source, long offset, int length) {
        MailboxSender sender = mailboxOf(member).sender;
        while (true) {
            engine.lock();
            try {
                if (noteSend(member, sender, sender.send(Fragment.STEP, context.id, digest, source, offset, length))) {
                    return;
                }
            } finally {
                engine.unlock(false);
            }
            await();
        }
    }

    void receive(int member, MemorySegment destination, long offset, int length) {
        receive(member, destination, offset, length, DataType.BYTE, ReduceOp.REPLACE);
    }

    /** Combines the step's elements into the destination's. */
    void receive(int member, MemorySegment destination, long offset, int length, DataType type, ReduceOp op) {
        try {
            receive.invokeExact(this, member, destination, offset, length, type, op);
        } catch (Throwable e) {
            throw OutOfLine.unchecked(e);
        }
    }

    void receiveOutOfLine(int member, MemorySegment destination, long offset, int length, DataType type, ReduceOp op) {
        Mailbox mailbox = mailboxOf(member);
        while (true) {
            engine.lock();
            try {
                Fragment step = tryReceive(member, mailbox);
                if (step != null) {
                    checkMatch(member, step, length);
                    if (op == ReduceOp.REPLACE) {
                        step.copyTo(destination, offset);
                    } else {
                        step.reduceInto(destination, offset, type, op);
                    }
                    mailbox.drop(step);
                    return;
                }
            } finally {
                engine.unlock(false);
            }
            await();
        }
    }

    private void checkMatch(int member, Fragment step, int length) {
        if (!matches(step, length)) {
            throw new YonderException(
                    ErrorCode.PROTOCOL_ERROR,
                    "rank %d sent %d bytes that do not belong in %s"
                            .formatted(context.worldRank(member), step.length(), collective.describe()));
        }
    }

    /** Lets a member send more. */
    void sendReady(int member) {
        send(member, NOTHING, 0, 0);
    }

    void awaitReady(int member) {
        receive(member, NOTHING, 0, 0);
    }

    /** Waits until the try that failed is worth repeating. */
    private void await() {
        Mailbox mailbox = mailboxOf(awaited);
        polled = mailbox;
        // Other fragments also end a poll, and a stream of them must not keep the wait from checking for failures.
        if (++polls > MAX_POLLS || !engine.poll(this, mailbox.sender.isDirect())) {
            polls = 0;
            awaitOrFail(mailbox);
        }
    }

    @Override
    public boolean holds() {
        Mailbox mailbox = Objects.requireNonNull(polled);
        return awaitsRoom ? mailbox.sender.credit() != spentCredit : mailbox.mayHaveStep(contextId);
    }

    private void awaitOrFail(Mailbox mailbox) {
        long credit = spentCredit;
        BooleanSupplier come = awaitsRoom ? () -> mailbox.sender.credit() != credit : () -> mailbox.hasStep(contextId);
        if (awaitsRoom) {
            engine.run(mailbox.sender::askForRoom);
        }
        mailboxes.watch();
        try {
            context.waits().await(awaited, come, collective.describe(), collective.waitKind, false);
        } finally {
            mailboxes.unwatch();
        }
    }

    /** Says whether steps may still be in this process. */
    boolean hasUnsent() {
        return !unsent.isEmpty();
    }

    /** Waits until this rank's steps have left the process, so that they count even if it ends at once. */
    void push() {
        try {
            for (int member : unsent) {
                MailboxSender sender = mailboxOf(member).sender;
                engine.await(() -> !sender.isSending() || sender.refusal() != null || context.revocation() != null);
                Fault refusal = sender.refusal();
                // A peer that has failed needs none.
                if (refusal != null && refusal.code() != ErrorCode.PEER_FAILED && sender.isSending()) {
                    throw refusal.exception();
                }
            }
        } finally {
            unsent.clear();
        }
    }
}
