package dev.yonder.core.wire;

import dev.yonder.spi.transport.Link;
import java.io.IOException;

/** Both directions of the stream to one peer, and when to acknowledge. */
public final class PeerStream {
    /** Bytes that are acknowledged even if no operation ended in them. Less than any sender waits at. */
    private static final long ACK_BYTES = 256 << 10;

    private static final int LAST_READS = 1024;

    public final Outbox outbox = new Outbox();
    public final Inbox inbox;
    private long operationsDone;
    private long acknowledgedBytes;
    private boolean ackDue;
    private boolean answerComing;
    private boolean hasReceived;
    private boolean hasSent;

    public PeerStream(Inbox inbox) {
        this.inbox = inbox;
    }

    /** Returns the number of the peer's operation that is being served. */
    public long currentOperation() {
        return operationsDone;
    }

    /** Counts one of the peer's operations as done. Its results must be in the outbox. */
    public void endOperation() {
        operationsDone++;
        ackDue = true;
    }

    /** Has an acknowledgement sent in this cycle or the next. */
    public void acknowledgeSoon() {
        ackDue = true;
        outbox.noteWork();
    }

    /** Keeps the acknowledgement of what is being read for the next cycle, so that it can leave with an answer. */
    public void expectAnswer() {
        answerComing = true;
        ackDue = true;
    }

    /** Sends, receives and answers once, and says whether anything moved. */
    public boolean exchange(Link link, FrameHandler handler) throws IOException {
        boolean moved = send(link, handler);
        answerComing = false;
        if (inbox.readFrom(link, handler)) {
            hasReceived = true;
            ackDue |= inbox.consumed() - acknowledgedBytes >= ACK_BYTES && !inbox.isInBody();
            if (!answerComing) {
                send(link, handler);
            }
            return true;
        }
        return moved;
    }

    /** Writes what the link takes, with an acknowledgement if one is owed, and says whether anything left. */
    public boolean send(Link link, FrameHandler handler) throws IOException {
        if (ackDue || (outbox.hasUnsent() && inbox.consumed() > acknowledgedBytes)) {
            ackDue = false;
            acknowledgedBytes = inbox.consumed();
            outbox.add(Frame.head(FrameKind.ACK, false, 0), acknowledgedBytes, operationsDone, 0);
        }
        try {
            boolean moved = outbox.hasUnsent() && outbox.writeTo(link);
            hasSent |= moved;
            return moved;
        } catch (IOException e) {
            drain(link, handler);
            throw e;
        }
    }

    /** Receives what a peer sent before its link closed. */
    public void drain(Link link, FrameHandler handler) {
        try {
            for (int i = 0; i < LAST_READS && inbox.readFrom(link, handler); i++) {
                hasReceived = true;
            }
        } catch (IOException _) {
            // The end of what there is.
        }
    }

    /** Says whether there is something to do that no doorbell will announce. */
    public boolean isBusy() {
        return ackDue || inbox.isStalled();
    }

    /** Says whether anything was received since the last call. While a frame is stalled, this member is the one that is not reading, so that counts too. */
    public boolean takeHasReceived() {
        boolean was = hasReceived || inbox.isStalled();
        hasReceived = false;
        return was;
    }

    /** Says whether anything was sent since the last call. */
    public boolean takeHasSent() {
        boolean was = hasSent;
        hasSent = false;
        return was;
    }
}
