package dev.yonder.core.collective;

import dev.yonder.ErrorCode;
import dev.yonder.core.Fault;
import dev.yonder.core.Progress;
import dev.yonder.core.mailbox.Fragment;
import dev.yonder.core.mailbox.Mailbox;
import dev.yonder.core.mailbox.Mailboxes;
import dev.yonder.core.progress.DeferredLog;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.agrona.collections.Long2ObjectHashMap;
import org.jspecify.annotations.Nullable;

/** This rank's tagged messages on all contexts, and the progress of those that are under way. The caller holds the progress lock unless noted. */
final class Messages implements Progress.Task, Mailboxes.Recipient {
    private static final DeferredLog LOG = new DeferredLog(Messages.class);

    final Contexts contexts;
    private final Long2ObjectHashMap<Matcher> matchers = new Long2ObjectHashMap<>();
    private final List<MessagePeer> busyPeers = new ArrayList<>();
    private final List<Matcher> busyMatchers = new ArrayList<>();

    /** From the start of the rank's close: whether every send has been put in its target's mailbox, or offered there. */
    private final AtomicBoolean allPosted = new AtomicBoolean();

    private boolean watching;
    private boolean leaving;
    private boolean closed;

    /** The sends that were under way when the rank began to close. */
    private List<Send> lastSends = List.of();

    Messages(Contexts contexts) {
        this.contexts = contexts;
    }

    Matcher matcherOf(long contextId) {
        Matcher matcher = matchers.get(contextId);
        if (matcher == null) {
            matcher = new Matcher(this, contextId);
            matchers.put(contextId, matcher);
        }
        return matcher;
    }

    @Override
    public void onFragment(Mailbox from, Fragment fragment) {
        // Only a new message may come before its context. Any other fragment without one has outlived it.
        Matcher matcher = fragment.kindAndFlags() <= MessagePeer.OFFER
                ? matcherOf(fragment.context())
                : matchers.get(fragment.context());
        if (matcher != null) {
            matcher.onFragment(from, fragment);
        }
    }

    /** Includes a peer in every progress cycle until it is idle. */
    void list(MessagePeer peer) {
        if (!peer.listed) {
            busyPeers.add(peer);
            peer.listed = true;
        }
        watch();
    }

    /** Includes a context's async receives in every progress cycle. */
    void list(Matcher matcher) {
        if (!matcher.listed) {
            busyMatchers.add(matcher);
            matcher.listed = true;
        }
        watch();
    }

    private void watch() {
        if (!watching) {
            watching = true;
            contexts.mailboxes.watch();
        }
        contexts.engine.noteActivity();
    }

    /** Returns the id of the thread that last sent on a context, or 0. */
    long lastSenderOn(long contextId) {
        Matcher matcher = matchers.get(contextId);
        return matcher == null ? 0 : matcher.lastSender;
    }

    boolean isLeaving() {
        return leaving;
    }

    /** Returns why a serial, or for {@code ANY} the other members, can take no part in a call; or null. */
    @Nullable
    Fault obstacle(LocalContext context, int serial, String what) {
        if (closed) {
            return new Fault(ErrorCode.CLOSED, "this rank has left its job");
        }
        return serial < 0
                ? context.waits().obstacleToAnySender(Thread.currentThread())
                : context.waits().obstacle(context.rankOf(serial), what);
    }

    @Override
    public int work(boolean thorough) {
        return watching ? workOnListed(thorough) : 0;
    }

    private int workOnListed(boolean thorough) {
        int work = thorough ? review() : 0;
        boolean waiting = false;
        for (int i = busyPeers.size() - 1; i >= 0; i--) {
            MessagePeer peer = busyPeers.get(i);
            work += peer.work();
            waiting |= peer.hasWaiting();
            if (peer.isIdle()) {
                busyPeers.remove(i).listed = false;
            }
        }
        for (int i = busyMatchers.size() - 1; i >= 0; i--) {
            if (!busyMatchers.get(i).hasPosted()) {
                busyMatchers.remove(i).listed = false;
            }
        }
        if (busyPeers.isEmpty() && busyMatchers.isEmpty()) {
            watching = false;
            contexts.mailboxes.unwatch();
        }
        return leaving && !waiting && !allPosted.getAndSet(true) ? work + 1 : work;
    }

    private int review() {
        int failed = 0;
        for (int i = 0; i < busyPeers.size(); i++) {
            failed += busyPeers.get(i).review();
        }
        for (int i = 0; i < busyMatchers.size(); i++) {
            failed += busyMatchers.get(i).review();
        }
        return failed;
    }

    @Override
    public boolean arm() {
        return !watching || workOnListed(true) == 0;
    }

    /**
     * Without the progress lock, once every live member is in a context's shrink: fails the calls that wait for one of them on a context that a
     * failure has hit. {@link Recoveries} shows a member's shrink only until this rank joins it, so they may have missed it.
     */
    void onShrink(LocalContext shrunk) {
        if (shrunk.failure() == null) {
            return;
        }
        contexts.engine.run(() -> {
            contexts.mailboxes.dispatchAll();
            for (Matcher matcher : matchers.values()) {
                LocalContext context = contexts.find(matcher.contextId);
                Fault failure = context == null ? null : context.failure();
                if (failure != null) {
                    matcher.failWaitsFor(peer -> shrunk.rankOf(peer) >= 0, failure);
                }
            }
        });
    }

    /**
     * Without the progress lock, as a lease's bundle stops: fails its receives, which would take its successor's messages. Then waits a while for the
     * sends on its own contexts, and returns how many of them have not ended.
     */
    long stopLease(Object lease, List<LocalContext> own, String why, Duration limit) {
        List<Send> sends = contexts.engine.call(() -> {
            Fault stopped = new Fault(ErrorCode.CLOSED, why);
            matchers.values().forEach(matcher -> matcher.failPosted(receive -> lease.equals(receive.owner), stopped));
            return sendsUnderWay().filter(send -> own.contains(send.context)).toList();
        });
        contexts.engine.await(() -> sends.stream().allMatch(send -> send.ended), limit.toNanos(), false);
        return sends.stream().filter(send -> !send.ended).count();
    }

    private Stream<Send> sendsUnderWay() {
        return busyPeers.stream().flatMap(peer -> peer.sends().stream());
    }

    /** Drops what is left of a context. */
    void discard(long contextId) {
        Matcher matcher = matchers.remove(contextId);
        if (matcher != null) {
            warnOfUnreceived(matcher);
        }
    }

    private void warnOfUnreceived(Matcher matcher) {
        for (MessagePeer peer : matcher.peers()) {
            if (!peer.unmatched.isEmpty()) {
                LOG.warn(
                        "rank {} never received {} of the messages from rank {}, the first with tag {}",
                        contexts.peers.rank(contexts.peers.self()),
                        peer.unmatched.size(),
                        peer.mailbox.rank(),
                        peer.unmatched.getFirst().tag);
            }
        }
    }

    /** Without the progress lock, before the rank says that it is leaving: lets every target see the sends, whatever it already holds. */
    void postAll() {
        contexts.engine.run(() -> {
            leaving = true;
            lastSends = sendsUnderWay().toList();
            watch();
        });
        contexts.engine.await(allPosted::get);
    }

    /** Without the progress lock, once every live rank is leaving: returns why a send that was under way at the close was lost, or null. */
    @Nullable
    Fault finish() {
        contexts.engine.run(this::review);
        lastSends.forEach(send -> contexts.engine.await(() -> send.ended));
        contexts.engine.run(() -> matchers.values().forEach(this::warnOfUnreceived));
        return lastSends.stream()
                .filter(send -> send.fault != null)
                .findFirst()
                .map(Send::describeLoss)
                .orElse(null);
    }

    /** Once the routes have closed: fails every async call. */
    void close() {
        closed = true;
        review();
    }
}
