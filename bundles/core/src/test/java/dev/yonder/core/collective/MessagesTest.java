package dev.yonder.core.collective;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.core.mailbox.Mailbox;
import dev.yonder.core.mailbox.MailboxLayout;
import dev.yonder.core.route.LoneRank;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Map;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** A rank's messages to itself, in states that the public API reaches only by a race or an outage. */
class MessagesTest {
    private static final Duration DEADLINE = Duration.ofSeconds(30);
    private static final MemorySegment SHORT = MemorySegment.ofArray(new byte[MessagePeer.SHORT_BYTES]);
    private static final MemorySegment LONG = MemorySegment.ofArray(new byte[MessagePeer.SHORT_BYTES + 1]);
    private static final long COST = MessagePeer.SHORT_BYTES + MessagePeer.OVERHEAD_BYTES;

    private final LoneRank rank = new LoneRank();
    private final Contexts contexts = new Contexts(rank.mesh, new Settings(Map.of(Settings.CORE_TIMEOUT, "1h")));
    private final LocalContext context = contexts.create(100, new int[] {0}, null);
    private final MessageCalls calls = context.messages();
    private final Mailbox mailbox = contexts.mailboxes.with(0);
    private final Matcher matcher = rank.engine.call(() -> contexts.messages.matcherOf(context.id));

    MessagesTest() throws IOException {
        contexts.tasks().forEach(rank.engine::add);
    }

    @AfterEach
    void stop() throws IOException {
        contexts.mailboxes.close();
        rank.close();
    }

    @Test
    void shouldGiveBackTheRoomOfOffersThatWereCancelled() {
        for (int i = 0; i < 5000; i++) {
            Request<Void> send = calls.sendAsync(LONG, 0, 0);
            cancelSends();
            assertFails(ErrorCode.NO_BACKEND, send::await);
        }
        assertHoldsTheStatedBytes();
    }

    @Test
    void shouldGiveBackTheRoomOfOffersThatWereCancelledWhileAnAllocatorFailed() {
        for (int i = 0; i < 5000; i++) {
            Request<Void> send = calls.sendAsync(LONG, 0, 0);
            assertThatThrownBy(() -> calls.receive(
                            (_, _) -> {
                                cancelSends();
                                throw new ArithmeticException();
                            },
                            0,
                            0))
                    .isInstanceOf(ArithmeticException.class);
            assertFails(ErrorCode.NO_BACKEND, send::await);
        }
        assertHoldsTheStatedBytes();
    }

    @Test
    void shouldHoldNoMoreThanTheStatedBytes() {
        assertHoldsTheStatedBytes();
        long held = (16 << 20) / COST * COST;
        for (; held + COST <= (16 << 20) + (256 << 10); held += COST) {
            var _ = calls.sendAsync(SHORT, 0, 0);
        }
        Request<Void> beyond = calls.sendAsync(SHORT, 0, 0);
        while (rank.engine.call(() -> contexts.mailboxes.work(true) + contexts.messages.work(true)) > 0) {}
        assertThat(beyond.isDone()).isFalse();
        for (; held > 0; held -= COST) {
            calls.receive(SHORT, 0, 0);
        }
        beyond.await(DEADLINE);
    }

    private void cancelSends() {
        rank.engine.run(() -> {
            MessagePeer peer = matcher.peer(mailbox);
            peer.sends().forEach(send -> peer.giveUpUnlessAccepted(send, new Fault(ErrorCode.NO_BACKEND, "an outage")));
            contexts.mailboxes.dispatchAll();
        });
    }

    private void assertHoldsTheStatedBytes() {
        for (long held = COST; held <= 16 << 20; held += COST) {
            calls.sendAsync(SHORT, 0, 0).await(DEADLINE);
        }
    }

    @Test
    void shouldKeepNothingForALateReportToADiscardedContext() {
        rank.engine.run(() -> {
            contexts.messages.discard(context.id);
            mailbox.sender.send(MessagePeer.RECEIVED, context.id, 1, SHORT, 0, 0);
            contexts.mailboxes.dispatchAll();
        });
        assertThat(rank.engine.call(
                        () -> contexts.messages.matcherOf(context.id).peers()))
                .isEmpty();
    }

    @Test
    void shouldNotLeaveAnAsyncReceivePostedWhenItsCallThrows() {
        rank.engine.remove(contexts.mailboxes);
        rank.engine.run(() ->
                mailbox.sender.send(MessagePeer.WHOLE, context.id, 0, LONG, 0, MailboxLayout.MAX_FRAGMENT_BYTES + 1));
        assertFails(ErrorCode.PROTOCOL_ERROR, () -> calls.receiveAsync(SHORT, 0, 0, this));
        assertThat(rank.engine.call(matcher::hasPosted)).isFalse();
    }

    @Test
    void shouldFailASendWhoseSourceIsClosedAfterItsCheck() {
        MemorySegment closed;
        try (Arena arena = Arena.ofShared()) {
            closed = arena.allocate(8);
        }
        assertFails(ErrorCode.CLOSED, () -> calls.send(closed, 0, 0));
        assertFails(ErrorCode.CLOSED, () -> calls.sendAsync(closed, 0, 0).await(DEADLINE));
        assertThat(mailbox.hasFragment()).isFalse();
    }

    private static void assertFails(ErrorCode code, ThrowingCallable call) {
        assertThatThrownBy(call)
                .isInstanceOfSatisfying(
                        YonderException.class, e -> assertThat(e.code()).isEqualTo(code));
    }
}
