package dev.yonder.core.route;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.core.Fault;
import dev.yonder.core.RemoteRegion;
import dev.yonder.core.link.Connection;
import dev.yonder.core.member.PeerAddress;
import dev.yonder.core.member.PeerTable;
import dev.yonder.core.rdma.RemoteKeys;
import dev.yonder.core.ring.Operation;
import dev.yonder.core.wire.Frame;
import dev.yonder.core.wire.FrameHandler;
import dev.yonder.core.wire.FrameKind;
import dev.yonder.core.wire.PeerStream;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Takes one peer's frames: replies end this rank's operations, and requests go to the {@link Responder}. The caller holds the progress lock. */
final class Receiver implements FrameHandler {
    private final PeerRoute route;
    private final Connection connection;
    private final Sender sender;
    private final Responder responder;
    private final PeerStream stream;
    /** The operation whose bytes are coming in. */
    private @Nullable Operation fetching;

    private @Nullable FrameHandler mailbox;
    private long receipts;

    Receiver(PeerRoute route, Connection connection, Sender sender, PeerStream stream) {
        this.route = route;
        this.connection = connection;
        this.sender = sender;
        this.responder = new Responder(route, stream);
        this.stream = stream;
    }

    private FrameHandler mailbox() throws ProtocolException {
        if (mailbox == null) {
            mailbox = route.routes.mailboxHandler(route.entry);
        }
        return mailbox;
    }

    @Override
    public boolean onWhole(Frame frame, MemorySegment buffer, long bodyAt) throws ProtocolException {
        switch (frame.kind) {
            case ACK -> {
                // Bytes first: an operation's source must be free of the stream before the operation ends.
                stream.outbox.acknowledge(frame.a);
                route.acknowledge(frame.b);
            }
            case VALUE -> route.sent(frame.a).result = frame.b;
            case ERROR -> route.sent(frame.a).fail(faultIn(frame, buffer, bodyAt));
            case RECEIPT -> {
                route.receipts.onReceipt(frame.length == 0 ? null : faultIn(frame, buffer, bodyAt));
                receipts++;
            }
            case SESSION -> Optional.ofNullable(route.session()).ifPresent(session -> session.onFrame(frame));
            case ADDRESS ->
                connection.onAddress(PeerAddress.decode(
                        new String(buffer.asSlice(bodyAt, frame.length).toArray(JAVA_BYTE), UTF_8)));
            case MAILBOX -> mailbox().onWhole(frame, buffer, bodyAt);
            case QUIET -> connection.onQuiet(frame.a);
            case KEY_WANTED, KEY, KEY_RECALLED, KEY_RETURNED ->
                RemoteKeys.onFrame(route.keys(), stream.outbox, frame, buffer, bodyAt);
            default -> {
                return responder.onWhole(frame, buffer, bodyAt);
            }
        }
        return true;
    }

    private Fault faultIn(Frame frame, MemorySegment buffer, long bodyAt) {
        Fault fault = Fault.decode(buffer.asSlice(bodyAt, frame.length).toArray(JAVA_BYTE), -1);
        PeerTable peers = route.routes.peers;
        return frame.b > 0 && frame.b <= peers.size() && !route.entry.isOutsider()
                ? peers.fault((int) frame.b - 1, fault.code(), fault.text())
                : route.entry.fault(fault);
    }

    /** Returns how many follow-ups have ended, in either direction. */
    long followUps() {
        return receipts + responder.receipts();
    }

    @Override
    public @Nullable MemorySegment destination(Frame frame) throws ProtocolException {
        if (frame.kind == FrameKind.FRAGMENT) {
            return mailbox().destination(frame);
        }
        if (frame.kind != FrameKind.DATA) {
            return responder.destination(frame);
        }
        Operation operation = route.sent(frame.a);
        MemorySegment destination = operation.destination;
        if (destination == null
                || frame.length > operation.awaited
                || frame.b < 0
                || frame.b > destination.byteSize() - frame.length) {
            throw new ProtocolException(
                    frame.length + " bytes at " + frame.b + " that operation " + frame.a + " did not ask for");
        }
        if (operation.owner != null && !destination.isAccessibleBy(Thread.currentThread())) {
            LockSupport.unpark(operation.owner);
        }
        fetching = operation;
        return destination;
    }

    @Override
    public void onStreamed(Frame frame, boolean intact) {
        if (frame.kind == FrameKind.FRAGMENT) {
            Objects.requireNonNull(mailbox).onStreamed(frame, intact);
            return;
        }
        if (frame.kind != FrameKind.DATA) {
            responder.onStreamed(frame, intact);
            return;
        }
        Operation operation = Objects.requireNonNull(fetching);
        sender.received(operation, frame.length);
        if (!intact) {
            operation.failOnClosedMemory();
        }
        if (frame.length >= RemoteRegion.ZERO_COPY_BYTES) {
            // The target may have its memory pinned for these bytes.
            stream.acknowledgeSoon();
        }
    }
}
