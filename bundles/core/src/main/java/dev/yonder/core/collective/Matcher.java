package dev.yonder.core.collective;

import dev.yonder.core.Fault;
import dev.yonder.core.mailbox.Fragment;
import dev.yonder.core.mailbox.Mailbox;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import org.agrona.collections.Int2ObjectHashMap;
import org.jspecify.annotations.Nullable;

/** Pairs one context's messages with its receives, the oldest of each first. It may exist before its context. The caller holds the progress lock. */
final class Matcher {
    final long contextId;

    /** Whether {@link Messages} has it among those with async receives. */
    boolean listed;

    /** The id of the thread that last sent here, or 0. */
    long lastSender;

    private final Messages messages;
    private final Int2ObjectHashMap<MessagePeer> bySerial = new Int2ObjectHashMap<>();
    private final List<MessagePeer> peers = new ArrayList<>();

    /** The receives that have matched nothing, oldest first. */
    private final ArrayDeque<Receive> posted = new ArrayDeque<>();

    private long arrivals;

    Matcher(Messages messages, long contextId) {
        this.messages = messages;
        this.contextId = contextId;
    }

    MessagePeer peer(Mailbox mailbox) {
        MessagePeer peer = bySerial.get(mailbox.peer());
        return peer != null ? peer : addPeer(mailbox);
    }

    private MessagePeer addPeer(Mailbox mailbox) {
        MessagePeer peer = new MessagePeer(messages, mailbox, contextId);
        bySerial.put(mailbox.peer(), peer);
        peers.add(peer);
        return peer;
    }

    Collection<MessagePeer> peers() {
        return peers;
    }

    void onFragment(Mailbox from, Fragment fragment) {
        MessagePeer peer = peer(from);
        if (fragment.kindAndFlags() > MessagePeer.OFFER) {
            peer.onFragment(fragment);
            return;
        }
        Arrival message = new Arrival(peer, fragment, arrivals++);
        if (!offerToPosted(message)) {
            message.fragment = fragment.keep();
            peer.unmatched.add(message);
        }
    }

    private boolean offerToPosted(Arrival message) {
        for (Iterator<Receive> receives = posted.iterator(); receives.hasNext(); ) {
            Receive receive = receives.next();
            if (receive.matches(message.source(), message.tag)) {
                boolean admitted = receive.admits(message);
                if (admitted) {
                    message.peer.match(message, receive);
                }
                receives.remove();
                if (admitted) {
                    return true;
                }
            }
        }
        return false;
    }

    /** Gives a new receive the oldest message that it matches, or has it wait for one. */
    void post(Receive receive) {
        Arrival oldest = null;
        if (receive.origin >= 0) {
            oldest = firstMatch(bySerial.get(receive.origin), receive);
        } else {
            for (int i = 0; i < peers.size(); i++) {
                Arrival message = firstMatch(peers.get(i), receive);
                oldest = message != null && (oldest == null || message.order < oldest.order) ? message : oldest;
            }
        }
        if (oldest == null) {
            posted.add(receive);
        } else if (receive.admits(oldest)) {
            oldest.peer.match(oldest, receive);
            oldest.peer.unmatched.remove(oldest);
        }
    }

    private static @Nullable Arrival firstMatch(@Nullable MessagePeer peer, Receive receive) {
        if (peer != null && !peer.unmatched.isEmpty()) {
            for (Arrival message : peer.unmatched) {
                if (receive.matches(message.source(), message.tag)) {
                    return message;
                }
            }
        }
        return null;
    }

    /** Takes a receive back, and says whether it had matched nothing and not ended. */
    boolean withdraw(Receive receive) {
        return posted.remove(receive);
    }

    /** Puts a message back in its place, since the receive that matched it has no memory for it. */
    void putBack(Arrival message) {
        if (message.peer.unmatch(message) && !offerToPosted(message)) {
            List<Arrival> all = new ArrayList<>(message.peer.unmatched);
            all.add(message);
            all.sort(Comparator.comparingLong(other -> other.order));
            message.peer.unmatched.clear();
            message.peer.unmatched.addAll(all);
        }
    }

    /** Fails the receives from some serials that have matched nothing, and the sends that those have not accepted. */
    void failWaitsFor(IntPredicate serials, Fault fault) {
        failPosted(receive -> receive.origin >= 0 && serials.test(receive.origin), fault);
        for (MessagePeer peer : peers) {
            if (serials.test(peer.mailbox.peer())) {
                peer.sends().forEach(send -> peer.giveUpUnlessAccepted(send, fault));
            }
        }
    }

    /** Fails some of the receives that have matched nothing. */
    void failPosted(Predicate<Receive> chosen, Fault fault) {
        for (Receive receive : List.copyOf(posted)) {
            if (chosen.test(receive) && withdraw(receive)) {
                receive.end(fault);
            }
        }
    }

    boolean hasPosted() {
        return !posted.isEmpty();
    }

    /** Fails the async receives that nothing can match any more, and returns how many ended. */
    int review() {
        Map<Integer, Optional<Fault>> byOrigin = new HashMap<>();
        List<Receive> hopeless = new ArrayList<>();
        for (Receive receive : posted) {
            if (receive.promise != null
                    && byOrigin.computeIfAbsent(
                                    receive.origin,
                                    origin ->
                                            Optional.ofNullable(messages.obstacle(receive.context, origin, "receive")))
                            .isPresent()) {
                hopeless.add(receive);
            }
        }
        if (!hopeless.isEmpty()) {
            messages.contexts.mailboxes.dispatchAll();
        }
        for (Receive receive : hopeless) {
            if (withdraw(receive)) {
                receive.end(
                        byOrigin.getOrDefault(receive.origin, Optional.empty()).orElseThrow());
            }
        }
        return hopeless.size();
    }
}
