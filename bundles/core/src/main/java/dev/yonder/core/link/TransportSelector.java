package dev.yonder.core.link;

import dev.yonder.core.member.PeerAddress;
import dev.yonder.core.member.PeerEntry;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Chooses among the transports that this member and one peer both offer. The caller holds the progress lock. */
final class TransportSelector {
    /** A pairing that keeps failing is tried after twice as long each time. */
    private static final long FIRST_BACKOFF_NS = 10_000_000;

    private static final long MAX_BACKOFF_NS = 30_000_000_000L;
    private static final long MAX_BACKOFF_UNLINKED_NS = 500_000_000;

    private final Links links;
    private final PeerEntry peer;
    private final Map<String, Failure> failures = new HashMap<>();
    /** The name of every transport that the peer has offered. */
    private final Set<String> everOffered = new HashSet<>();

    private PeerAddress remote;

    /** A local transport, and the peer's of the same name. */
    record Pairing(OpenTransport local, PeerAddress.Offer remote) {}

    private record Failure(long localInstance, long remoteInstance, long backoffNs, long atNs, String text) {}

    TransportSelector(Links links, PeerEntry peer) {
        this.links = links;
        this.peer = peer;
        remote = peer.address();
        remote.offers().forEach(offer -> everOffered.add(offer.name()));
    }

    void learn(PeerAddress address) {
        if (address.version() > remote.version()) {
            remote = address;
            address.offers().forEach(offer -> everOffered.add(offer.name()));
        }
    }

    /** Says whether both ends still offer the instances that a link joins. */
    boolean isOffered(OpenTransport local, long remoteInstance) {
        PeerAddress.Offer offer = remote.find(local.name);
        return local.offered && offer != null && offer.instance() == remoteInstance;
    }

    /** Returns the best pairing that may be dialled now. */
    @Nullable
    Pairing next(boolean linked) {
        long nowNs = links.engine.nanoTime();
        long maxBackoffNs = linked ? MAX_BACKOFF_NS : MAX_BACKOFF_UNLINKED_NS;
        return best(pairing -> {
            Failure failure = failureOf(pairing);
            return failure == null || nowNs - failure.atNs >= Math.min(failure.backoffNs, maxBackoffNs);
        });
    }

    /** Returns the best pairing that has not failed. */
    @Nullable
    Pairing bestUnfailed() {
        return best(pairing -> failureOf(pairing) == null);
    }

    private @Nullable Pairing best(Predicate<Pairing> usable) {
        Pairing best = null;
        for (OpenTransport local : links.transports.all()) {
            PeerAddress.Offer offer = remote.find(local.name);
            if (local.offered
                    && offer != null
                    && (local.sharesMemory || isDialable())
                    && (best == null || local.priority > best.local.priority)
                    && usable.test(new Pairing(local, offer))) {
                best = new Pairing(local, offer);
            }
        }
        return best;
    }

    /** The ranks of a job reach each other's addresses. An outsider on the loopback interface of another host has to dial itself. */
    private boolean isDialable() {
        return !peer.isOutsider() || peer.location().isDialableFrom(links.peers.location());
    }

    private @Nullable Failure failureOf(Pairing pairing) {
        Failure failure = failures.get(pairing.local.name);
        return failure != null
                        && failure.localInstance == pairing.local.offer.instance()
                        && failure.remoteInstance == pairing.remote.instance()
                ? failure
                : null;
    }

    void failed(OpenTransport local, long remoteInstance, String text) {
        Failure earlier = failureOf(new Pairing(local, new PeerAddress.Offer(local.name, remoteInstance, "")));
        long backoffNs = earlier == null ? FIRST_BACKOFF_NS : Math.min(2 * earlier.backoffNs, MAX_BACKOFF_NS);
        long nowNs = links.engine.nanoTime();
        failures.put(local.name, new Failure(local.offer.instance(), remoteInstance, backoffNs, nowNs, text));
    }

    void clearFailure(String name) {
        failures.remove(name);
    }

    /** Of a transport that this member has had: says whether the peer has too, and one of the two has stopped it since. */
    boolean wasStopped(String name) {
        return everOffered.contains(name)
                && (links.transports.address().find(name) == null || remote.find(name) == null);
    }

    /** Says why the named transport cannot join the two members; empty if it can. */
    String whyNot(String name) {
        Pairing pairing = best(candidate -> candidate.local.name.equals(name));
        if (pairing == null && remote.find(name) != null && !isDialable()) {
            return peer.name() + " listens only on its own loopback interface";
        } else if (pairing == null) {
            boolean runsHere = links.transports.address().find(name) != null;
            return name + " is not running on " + (runsHere ? peer.name() : links.peers.ownName());
        }
        Failure failure = failureOf(pairing);
        return failure == null ? "" : name + " failed: " + failure.text;
    }

    /** Says why none can. */
    String whyNone() {
        List<PeerAddress.Offer> offers = links.transports.address().offers();
        return offers.isEmpty()
                ? "no transport is running on " + links.peers.ownName()
                : offers.stream()
                        .map(offer -> whyNot(offer.name()))
                        .filter(why -> !why.isEmpty())
                        .collect(Collectors.joining("; "));
    }
}
