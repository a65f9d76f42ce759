package dev.yonder.core.failure;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.control.process.ProcessId;
import dev.yonder.core.member.Events;
import dev.yonder.core.member.FailureCause;
import dev.yonder.core.member.PeerTable;
import dev.yonder.core.progress.DeferredLog;
import dev.yonder.core.Fault;
import dev.yonder.core.progress.ProgressEngine;
import dev.yonder.core.progress.ProgressTask;
import dev.yonder.core.route.Messenger;
import dev.yonder.core.Port;
import dev.yonder.core.route.Routes;
import dev.yonder.linux.Epoll;
import dev.yonder.linux.ProcessWatch;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.IntConsumer;

/**
 * Fails peers. Each rank watches the peers that it uses and the next live rank, by pidfd and by heartbeat, and passes on
 * what it learns, so every survivor hears of every failure. Under the role unless noted.
 */
public final class FailureDetector implements ProgressTask, AutoCloseable {
    private static final DeferredLog LOG = new DeferredLog(FailureDetector.class);

    private final ProgressEngine engine;
    private final PeerTable roster;
    private final Routes routes;
    private final Messenger messenger;
    private final Epoll exits = new Epoll();
    private final Map<Integer, ProcessWatch> watches = new HashMap<>();
    private final Map<Integer, FailureCause> failed = new LinkedHashMap<>();
    /** Silent peers that have been killed, and count as failed once they have ended. */
    private final Set<Integer> dying = new HashSet<>();

    private final List<IntConsumer> listeners = new ArrayList<>();
    private boolean saidLeaving;
    private boolean closed;

    public FailureDetector(ProgressEngine engine, PeerTable roster, Routes routes, Messenger messenger)
            throws IOException {
        this.engine = engine;
        this.roster = roster;
        this.routes = routes;
        this.messenger = messenger;
    }

    public void start() throws IOException {
        engine.watch(exits.descriptor());
        messenger.open(
                Port.FAILED,
                (_, peer, cause) -> roster.suspect(
                        (int) Objects.checkIndex(peer, roster.size()), FailureCause.valueOf(new String(cause, UTF_8))));
        messenger.open(Port.LEAVING, (source, _, _) -> roster.markLeaving(source));
        routes.onOpened(this::greet);
        watchNextRank();
    }

    /** Any thread: calls the listener for past and future failures, each on a thread of its own. Returns the way to stop. */
    public Runnable listen(IntConsumer listener) {
        engine.run(() -> {
            listeners.add(listener);
            failed.keySet().forEach(peer -> tell(listener, peer));
        });
        return () -> engine.run(() -> listeners.remove(listener));
    }

    private static void tell(IntConsumer listener, int peer) {
        Thread.ofPlatform().daemon().name("yonder-peer-failure").start(() -> {
            try {
                listener.accept(peer);
            } catch (RuntimeException e) {
                LOG.warn("a listener for the failure of rank {} threw", peer, e);
            }
        });
    }

    /** Off the role: tells peers, now and as they connect, that this rank makes no more calls. Follows all its operations. */
    public void announceLeaving() {
        roster.markLeaving(roster.rank());
        routes.awaitIdle();
        engine.run(() -> {
            saidLeaving = true;
            messenger.noteNeighbours(Port.LEAVING, 0, Messenger.empty());
        });
    }

    private void watchNextRank() {
        for (int step = 1; step < roster.size(); step++) {
            int peer = (roster.rank() + step) % roster.size();
            if (!roster.hasFailed(peer)) {
                routes.target(peer);
                return;
            }
        }
    }

    private void greet(int peer) {
        watch(peer);
        failed.forEach((other, cause) -> {
            if (cause.isPassedOn()) {
                messenger.note(peer, Port.FAILED, other, cause.name().getBytes(UTF_8));
            }
        });
        if (saidLeaving) {
            messenger.note(peer, Port.LEAVING, 0, Messenger.empty());
        }
    }

    private boolean isOtherLocalProcess(int peer) {
        return roster.isNeighbour(peer)
                && !roster.identity(peer)
                        .process()
                        .equals(roster.identity(roster.rank()).process());
    }

    private void watch(int peer) {
        if (!isOtherLocalProcess(peer) || watches.containsKey(peer)) {
            return;
        }
        ProcessId process = roster.identity(peer).process();
        try {
            ProcessWatch watch = ProcessWatch.open(process.pid());
            watches.put(peer, watch);
            exits.add(watch.descriptor());
        } catch (IOException e) {
            LOG.debug("rank {} is watched by heartbeat alone: {}", peer, e.getMessage());
        }
        // Checked afterwards, so that a pidfd for a process that has taken over the number is never used.
        if (!process.isRunning()) {
            unwatch(peer);
            roster.suspect(peer, FailureCause.EXITED);
        }
    }

    private void unwatch(int peer) {
        ProcessWatch watch = watches.remove(peer);
        if (watch != null) {
            exits.remove(watch.descriptor());
            watch.close();
        }
    }

    @Override
    public int work(boolean thorough) {
        if (closed) {
            return 0;
        }
        if (thorough && !watches.isEmpty()) {
            findExits();
        }
        int work = 0;
        for (PeerTable.Suspicion suspicion; (suspicion = roster.suspicions().poll()) != null; work++) {
            judge(suspicion.peer(), suspicion.cause());
        }
        return work;
    }

    private void findExits() {
        for (int i = exits.await(0) - 1; i >= 0; i--) {
            int descriptor = exits.ready(i);
            watches.forEach((peer, watch) -> {
                if (watch.descriptor() == descriptor) {
                    roster.suspect(peer, FailureCause.EXITED);
                }
            });
        }
    }

    private void judge(int peer, FailureCause cause) {
        if (roster.hasFailed(peer) && cause == FailureCause.EXITED) {
            noteEnded(peer);
        }
        if (peer == roster.rank() || roster.hasFailed(peer)) {
            return;
        }
        if (dying.contains(peer)) {
            if (cause == FailureCause.EXITED) {
                fail(peer, FailureCause.SILENT);
            }
        } else if (cause == FailureCause.SILENT
                && roster.mayMapMemory(peer)
                && isOtherLocalProcess(peer)
                && kill(peer)) {
            // It could wake and write, so its locks stay its own until it has ended.
            dying.add(peer);
            engine.tickSoon();
        } else {
            fail(peer, cause);
        }
    }

    private boolean kill(int peer) {
        watch(peer);
        ProcessWatch watch = watches.get(peer);
        ProcessId process = roster.identity(peer).process();
        return watch != null
                ? watch.kill()
                : process.isRunning()
                        && ProcessHandle.of(process.pid())
                                .map(ProcessHandle::destroyForcibly)
                                .orElse(false);
    }

    private void noteEnded(int peer) {
        unwatch(peer);
        roster.markEnded(peer);
    }

    private void fail(int peer, FailureCause cause) {
        dying.remove(peer);
        if (cause.isPassedOn()) {
            noteEnded(peer);
        } else {
            // It lives on for the other ranks, and may hold locks beside their memory.
            roster.markDisputed(peer);
        }
        routes.drain(peer);
        Fault fault = PeerTable.fault(peer, cause);
        // Once this rank is leaving, peers end because the job does.
        if (!roster.isLeaving(roster.rank()) || cause == FailureCause.SILENT) {
            // Before the program can see the failure, and exit.
            LOG.warn("rank {} sees that {}", roster.rank(), fault.text());
            Events.fault(peer, "peer", fault.text());
        }
        roster.markFailed(fault);
        routes.fail(fault);
        if (cause.isPassedOn()) {
            messenger.noteNeighbours(Port.FAILED, peer, cause.name().getBytes(UTF_8));
        }
        failed.put(peer, cause);
        watchNextRank();
        listeners.forEach(listener -> tell(listener, peer));
    }

    @Override
    public boolean arm() {
        return closed || roster.suspicions().isEmpty();
    }

    @Override
    public void tick(long elapsedNs) {
        for (int peer : dying) {
            if (!watches.containsKey(peer) && !roster.identity(peer).process().isRunning()) {
                roster.suspect(peer, FailureCause.EXITED);
            }
            engine.tickSoon();
        }
    }

    @Override
    public void close() {
        closed = true;
        List.copyOf(watches.keySet()).forEach(this::unwatch);
        engine.unwatch(exits.descriptor());
        exits.close();
    }
}
