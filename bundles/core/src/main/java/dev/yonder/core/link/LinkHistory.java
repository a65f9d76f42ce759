package dev.yonder.core.link;

import dev.yonder.core.member.Events;
import dev.yonder.core.member.PeerEntry;
import dev.yonder.core.progress.DeferredLog;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Remembers one route's last transport, and reports its swaps, repairs and fallbacks. */
final class LinkHistory {
    private static final DeferredLog LOG = new DeferredLog(LinkHistory.class);

    private final Links links;
    private final PeerEntry peer;
    private final TransportSelector selector;
    private String lastName = "";
    private int lastPriority;
    /** The priority of every transport that this rank has had when a link was made. */
    private final Map<String, Integer> known = new HashMap<>();

    private String breakReason = "";

    LinkHistory(Links links, PeerEntry peer, TransportSelector selector) {
        this.links = links;
        this.peer = peer;
        this.selector = selector;
    }

    /** Notes that the link ended. Only the next link shows whether that was a fault or the peer's swap. */
    void broke(String why) {
        breakReason = why;
    }

    /** Reports a new link, and says whether it replaces one that failed. */
    boolean linked(OpenTransport now) {
        links.transports.all().forEach(open -> known.merge(open.name, open.priority, Math::max));
        String why = whyOn(now);
        boolean repaired = !breakReason.isEmpty() && (now.name.equals(lastName) || !why.isEmpty());
        if (repaired) {
            Events.fault(links.engine.counters(), peer.rank(), "link", lastName + ": " + breakReason);
        }
        if (!lastName.isEmpty()) {
            Events.swap(peer.rank(), lastName, now.name, why);
            if (why.isEmpty()) {
                LOG.info("{} moves from {} to {} for {}", links.peers.ownName(), lastName, now.name, peer.name());
            }
        }
        links.fallbacksLogged.remove(now.name);
        if (!why.isEmpty() && !links.peers.isLeaving(links.peers.self())) {
            logFallback(now, why);
        }
        if (now.priority > lastPriority) {
            selector.clearFailure(lastName);
        }
        lastName = now.name;
        lastPriority = now.priority;
        breakReason = "";
        return repaired;
    }

    /** A transport that was stopped on purpose causes no warning. */
    private void logFallback(OpenTransport now, String why) {
        List<String> lost = betterThan(now).stream()
                .filter(name -> !selector.wasStopped(name))
                .toList();
        String peerName = peer.name();
        if (lost.isEmpty()) {
            LOG.info("{} moves to {} for {}: {}", links.peers.ownName(), now.name, peerName, why);
        } else if (links.fallbacksLogged.addAll(lost)) {
            String text = "%s falls back to %s for %s: %s".formatted(links.peers.ownName(), now.name, peerName, why);
            if ((links.peers.isNeighbour(peer.location()) && !peer.isOutsider()) || !lastName.isEmpty()) {
                LOG.warn(text);
            } else {
                LOG.info(text);
            }
        }
    }

    /** Says why the route is on this transport and not on a better one that this rank has had; empty if there is no reason. */
    String whyOn(OpenTransport transport) {
        return betterThan(transport).stream()
                .map(selector::whyNot)
                .filter(why -> !why.isEmpty())
                .collect(Collectors.joining("; "));
    }

    private List<String> betterThan(OpenTransport transport) {
        return known.entrySet().stream()
                .filter(entry -> entry.getValue() > transport.priority)
                .sorted(Map.Entry.<String, Integer>comparingByValue().reversed())
                .map(Map.Entry::getKey)
                .toList();
    }
}
