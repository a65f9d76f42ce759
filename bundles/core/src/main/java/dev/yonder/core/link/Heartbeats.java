package dev.yonder.core.link;

import dev.yonder.core.wire.PeerStream;

/** Keeps an idle link in use, and finds one that carries nothing although its peer is alive. The caller holds the progress lock. */
final class Heartbeats {
    /** A stream that has carried less in a period between heartbeats needs no large buffer. */
    private static final long IDLE_BYTES = 4096;

    /** TCP gives up on a silent peer after a quarter of an hour, and that can look like a close. */
    private static final long MAX_SILENCE_BEFORE_CLOSE_NS = 600_000_000_000L;

    private final Links links;
    private final PeerStream stream;
    private final Runnable probe;
    private long silentNs;

    /** The silence past which the link is at fault, once the peer has answered at its control port. */
    private long silenceLimitNs = Long.MAX_VALUE;

    /** Whether the peer has been asked for a sign of life on this link, and has not been heard since. */
    private boolean probing;

    /** Whether a tick has been too long to count in full, so that timing a silence needs shorter ones. */
    private boolean ticksAreLong;

    private long sinceSentNs;
    private long sinceShrinkNs;
    private long writtenAtShrink;

    /** The probe sends something that the peer answers at once. */
    Heartbeats(Links links, PeerStream stream, Runnable probe) {
        this.links = links;
        this.stream = stream;
        this.probe = probe;
    }

    void endSilence() {
        silentNs = 0;
        silenceLimitNs = Long.MAX_VALUE;
        probing = false;
    }

    void addSilence(long elapsedNs) {
        silentNs += elapsedNs;
    }

    /** The peer has answered at its control port. */
    void onPeerAlive() {
        if (silentNs > links.timeoutNs() / 2) {
            silenceLimitNs = Math.min(silenceLimitNs, silentNs + links.timeoutNs() / 4);
        }
    }

    boolean isLinkAtFault() {
        return silentNs > silenceLimitNs;
    }

    /** Says whether a break may be the kernel's giving up, and not the peer's close. */
    boolean mayHaveTimedOut() {
        return silentNs > MAX_SILENCE_BEFORE_CLOSE_NS;
    }

    /** At each tick while there is a link. */
    void tick(long elapsedNs) {
        long periodNs = links.timeoutNs() / 16;
        ticksAreLong |= Links.counted(elapsedNs, links.timeoutNs()) < elapsedNs;
        sinceSentNs = stream.takeHasSent() ? 0 : sinceSentNs + elapsedNs;
        // What was sent since the last tick may have left just after it.
        if (sinceSentNs + elapsedNs >= periodNs) {
            stream.acknowledgeSoon();
        }
        sinceShrinkNs += elapsedNs;
        if (sinceShrinkNs >= periodNs) {
            if (stream.outbox.written() - writtenAtShrink < IDLE_BYTES) {
                stream.outbox.shrink();
            }
            sinceShrinkNs = 0;
            writtenAtShrink = stream.outbox.written();
        }
        requestMore();
    }

    /** Heartbeats follow their sender's timeout, so a member whose own is shorter asks for more. */
    private void requestMore() {
        if (!probing && silentNs > links.timeoutNs() / 8) {
            probing = true;
            probe.run();
        }
        // The peer's question would wait behind the stalled frame, so it is answered unasked.
        boolean stalled = stream.inbox.isStalled();
        if (stalled) {
            stream.acknowledgeSoon();
        }
        if (stalled || (probing && ticksAreLong)) {
            links.engine.tickSoon();
        }
    }
}
