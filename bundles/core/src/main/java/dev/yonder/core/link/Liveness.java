package dev.yonder.core.link;

import dev.yonder.core.mesh.ControlDialler;
import dev.yonder.control.ControlChannel;
import dev.yonder.core.member.FailureCause;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * Measures one peer's silence. When no link brings news of it, this asks at its control port, which needs no transport:
 * that tells a peer that is gone or frozen from one that merely cannot be reached, and brings its current card.
 */
final class Liveness {
    private static final long FIRST_INTERVAL_NS = 10_000_000;

    private static final long REFUSAL_NS = 2_000_000_000;

    private final Links links;
    private final int peer;
    private final Consumer<PeerAddress> onAnswer;
    private long silentNs;
    private boolean asking;
    private long intervalNs = FIRST_INTERVAL_NS;
    private long nextAskNs = System.nanoTime();
    /** The version of this rank's card that the peer last confirmed at its control port. */
    private long toldVersion = -1;

    private String problems = "";

    Liveness(Links links, int peer, Consumer<PeerAddress> onAnswer) {
        this.links = links;
        this.peer = peer;
        this.onAnswer = onAnswer;
    }

    void heard() {
        silentNs = 0;
    }

    void tick(long elapsedNs) {
        silentNs += elapsedNs;
        if (silentNs > links.timeoutNs) {
            links.roster.suspect(peer, FailureCause.SILENT);
        } else if (silentNs > links.timeoutNs / 2) {
            ask();
        }
    }

    /** Says whether the control port has confirmed this rank's current card. */
    boolean isInformed() {
        return toldVersion == links.transports.card().version();
    }

    /** Returns the peer's {@link Transports#problems()}, as its control port last gave them. */
    String problems() {
        return problems;
    }

    /** Makes the next question go out at once. */
    void hurry() {
        intervalNs = FIRST_INTERVAL_NS;
        nextAskNs = System.nanoTime();
    }

    /** Asks on a thread of its own, unless it has lately. */
    void ask() {
        if (!asking && System.nanoTime() - nextAskNs >= 0) {
            PeerAddress card = links.transports.card();
            Thread.ofPlatform().daemon().name("yonder-ask-" + peer).start(() -> {
                Runnable outcome = exchange(card);
                links.engine.post(() -> {
                    asking = false;
                    intervalNs = Math.min(2 * intervalNs, Math.min(links.timeoutNs / 8, 1_000_000_000));
                    nextAskNs = System.nanoTime() + intervalNs;
                    outcome.run();
                });
            });
            asking = true;
        }
    }

    /** While this process is out of descriptors, the silence is its own. */
    private static boolean canOpenSockets() {
        try (var _ = java.nio.channels.SocketChannel.open()) {
            return true;
        } catch (IOException _) {
            return false;
        }
    }

    /** Off the role. Returns what to do under it. */
    private Runnable exchange(PeerAddress card) {
        try {
            Optional<ControlChannel> channel = ControlDialler.dial(
                    () -> ControlChannel.connect(
                            links.roster.identity(peer).control(), links.key, Duration.ofNanos(links.timeoutNs / 2)),
                    Math.min(links.timeoutNs / 4, REFUSAL_NS));
            return channel.isPresent()
                    ? exchange(card, channel.get())
                    : () -> links.roster.suspect(peer, FailureCause.LEFT);
        } catch (IOException _) {
            return canOpenSockets() ? () -> {} : this::heard;
        }
    }

    private Runnable exchange(PeerAddress card, ControlChannel channel) throws IOException {
        try (channel) {
            List<String> answer = channel.ask(List.of("card", Integer.toString(links.roster.rank()), card.encode()));
            if (answer.isEmpty()) {
                return () -> links.roster.suspect(peer, FailureCause.DISOWNED);
            }
            PeerAddress theirs = PeerAddress.decode(answer.getFirst());
            return () -> {
                toldVersion = card.version();
                problems = String.join("", answer.subList(1, answer.size()));
                onAnswer.accept(theirs);
            };
        }
    }
}
