package dev.yonder.core.runtime;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.control.ControlChannel;
import dev.yonder.control.JobKey;
import dev.yonder.control.discovery.RankRecord;
import dev.yonder.control.management.ControlCommand;
import dev.yonder.control.management.Monitor;
import dev.yonder.core.Mesh;
import dev.yonder.core.backend.BackendRegistry;
import dev.yonder.core.collective.Contexts;
import dev.yonder.core.collective.Regroup;
import dev.yonder.core.collective.Welcome;
import dev.yonder.core.mesh.LocalMesh;
import dev.yonder.core.mesh.SettingsContext;
import dev.yonder.core.progress.DeferredLog;
import dev.yonder.core.progress.ProgressEngine;
import dev.yonder.core.wireup.JobEntry;
import dev.yonder.core.wireup.Newcomer;
import dev.yonder.core.wireup.Wireup;
import dev.yonder.counters.Snapshot;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One run of the core: a progress engine, the backends, the job's mesh, and the meshes that services open. Thread-safe. */
final class Rank implements Monitor {
    private static final Logger LOG = LoggerFactory.getLogger(Rank.class);
    private static final long MAX_TICK_NS = 1_000_000_000;
    private static final String LEFT = "this rank has left its job";

    final Settings settings;
    final ProgressEngine engine;
    final LocalMesh mesh;
    final BackendRegistry backends;
    private final Wireup wireup;
    private final Newcomer newcomer;
    private final Set<Mesh> otherMeshes = ConcurrentHashMap.newKeySet();
    /** Null until the rank has joined. */
    private volatile @Nullable Contexts contexts;

    /** Null too if the job has no root. */
    private volatile @Nullable Regroup regroup;

    private final CompletableFuture<Boolean> out = new CompletableFuture<>();

    // Guarded by this.
    private @Nullable Path record;
    private Runnable removeMBeans = () -> {};
    private boolean left;
    private boolean stopped;

    /** Listens at once. {@code commands} finds what the control port serves. */
    Rank(Wireup wireup, Function<String, Optional<ControlCommand>> commands) throws IOException {
        this.wireup = wireup;
        Wireup.Local local = wireup.local();
        settings = local.settings();
        engine = ProgressEngine.start(
                Math.min(Math.min(settings.timeout().toNanos(), settings.grace().toNanos()) / 8, MAX_TICK_NS));
        try {
            mesh = LocalMesh.open(
                    engine,
                    settings,
                    local.key(),
                    local.address(),
                    true,
                    name -> ownCommand(name).or(() -> commands.apply(name)));
        } catch (IOException e) {
            engine.close();
            throw e;
        }
        newcomer = new Newcomer(mesh);
        backends = new BackendRegistry(
                engine, mesh.transports, new SettingsContext(settings, local.address(), engine), settings);
    }

    /**
     * Exchanges contacts with the other ranks, and starts the job's mesh.
     *
     * @param transportsMayCome whether a rank that has no transport should wait for one
     */
    Contexts join(boolean transportsMayCome) throws IOException {
        boolean unreachable = mesh.transports.address().offers().isEmpty() && !transportsMayCome && settings.size() > 1;
        List<String> entries = wireup.exchange(
                new JobEntry(mesh.contact(), settings, unreachable ? mesh.transports.problems() : ""), newcomer);
        Welcome welcome = newcomer.close();
        Contexts joined = start(
                welcome != null
                        ? Regroup.enter(mesh, welcome, settings)
                        : addFirstRanks(entries.stream().map(JobEntry::decode).toList()));
        backends.start(mesh.routes.ring);
        if (welcome != null) {
            Regroup.confirm(joined, welcome.checkId());
        }
        mesh.detector.awaitFirstLink();
        LOG.info(
                "{} has joined the job {} of {} ranks{}",
                name(),
                settings.jobName(),
                size(),
                welcome == null ? "" : " as a newcomer");
        return joined;
    }

    private Contexts addFirstRanks(List<JobEntry> entries) throws IOException {
        checkRules(entries);
        checkTransports(entries);
        mesh.setTimeout(entries.stream()
                .map(JobEntry::timeout)
                .min(Comparator.naturalOrder())
                .orElseThrow());
        for (JobEntry entry : entries) {
            mesh.add(entry.contact(), null, false);
        }
        return new Contexts(mesh, settings);
    }

    private Optional<ControlCommand> ownCommand(String name) {
        return switch (name) {
            case RankRecord.MEMBERS -> Optional.of(this::listMembers);
            case Snapshot.COMMAND ->
                Optional.of((_, channel) ->
                        channel.answer(engine.counters().snapshot().encode()));
            case Newcomer.COMMAND -> Optional.of(newcomer);
            default -> Optional.empty();
        };
    }

    /** Throws {@code INVALID_ARGUMENT} on every rank if two would judge a silent rank differently. */
    private static void checkRules(List<JobEntry> entries) {
        String first = entries.getFirst().rules();
        for (int rank = 1; rank < entries.size(); rank++) {
            if (!entries.get(rank).rules().equals(first)) {
                throw new YonderException(
                        ErrorCode.INVALID_ARGUMENT,
                        "rank 0 has %s, but rank %d has %s; these must be the same on all ranks"
                                .formatted(first, rank, entries.get(rank).rules()));
            }
        }
    }

    /** Throws {@code NO_BACKEND} if a rank has no transport, for this rank if it is one of them. */
    private void checkTransports(List<JobEntry> entries) {
        for (int step = 0; step < entries.size(); step++) {
            int rank = (rank() + step) % entries.size();
            String problems = entries.get(rank).problems();
            if (!problems.isEmpty()) {
                throw new YonderException(
                        ErrorCode.NO_BACKEND, "rank " + rank + " has no transport: " + problems, step == 0 ? -1 : rank);
            }
        }
    }

    private synchronized Contexts start(Contexts joined) throws IOException {
        if (left) {
            throw new IOException("the core has stopped");
        }
        contexts = joined;
        regroup = wireup.newcomers(mesh)
                .map(newcomers -> new Regroup(mesh, joined, newcomers))
                .orElse(null);
        mesh.detector.onNoQuorum(_ -> out.complete(true));
        // The root's port is left for a successor.
        whenOut(wireup::abort);
        mesh.start();
        joined.tasks().forEach(engine::add);
        removeMBeans = JmxWatch.start(engine, settings);
        onNewWorld();
        return joined;
    }

    /** Runs an action on a thread of its own, once this rank has lost its quorum. */
    void whenOut(Runnable action) {
        var _ = out.thenRun(
                () -> Thread.ofPlatform().daemon().name("yonder-out").start(action));
    }

    private synchronized void onNewWorld() {
        engine.shareHostAmong(liveMembers()
                .filter(peer -> mesh.peers.isNeighbour(peer) || mesh.peers.sharesProcesses(peer))
                .count());
        try {
            if (!left) {
                record = new RankRecord(
                                settings.jobName(),
                                rank(),
                                size(),
                                mesh.peers.own().process(),
                                mesh.controlAddress(),
                                wireup.local().key(),
                                engine.countersDescriptor())
                        .publish();
            }
        } catch (IOException e) {
            LOG.warn("the command line will not find this rank: {}", e.getMessage());
        }
    }

    private IntStream liveMembers() {
        return IntStream.range(0, mesh.peers.size()).filter(peer -> !mesh.peers.hasFailed(peer));
    }

    /** As {@link dev.yonder.Yonder#regroup}. */
    void regroup(int size, Duration timeout) {
        Regroup known = regroup;
        if (known == null) {
            throw new YonderException(
                    ErrorCode.UNSUPPORTED,
                    "regroup needs a job that has joined at " + Settings.JOB_ROOT
                            + " with a key, where newcomers can find it");
        }
        known.run(size, timeout);
        LOG.info("{} has regrouped, and the job has {} ranks", name(), size());
        onNewWorld();
    }

    /** As {@link Lease#openMesh}. */
    Mesh openMesh(Settings meshSettings, JobKey key, InetAddress address) throws IOException {
        LocalMesh opened;
        synchronized (this) {
            if (left) {
                throw new YonderException(ErrorCode.CLOSED, LEFT);
            }
            opened = LocalMesh.open(engine, meshSettings, key, address, false, _ -> Optional.empty());
            opened.onClose(() -> {
                otherMeshes.remove(opened);
                backends.unfollow(opened.transports);
            });
            otherMeshes.add(opened);
        }
        backends.follow(opened.transports);
        return opened;
    }

    /** Lists the live ranks for the command line. */
    private void listMembers(List<String> arguments, ControlChannel channel) throws IOException {
        if (contexts == null) {
            throw new IOException("rank " + rank() + " has not joined its job yet");
        }
        channel.answer(liveMembers()
                .boxed()
                .sorted(Comparator.comparingInt(mesh.peers::rank))
                .map(peer -> RankRecord.member(
                        mesh.peers.rank(peer),
                        mesh.peers.process(peer),
                        mesh.peers.member(peer).control()))
                .toList());
    }

    @Override
    public int rank() {
        return settings.rank();
    }

    @Override
    public int size() {
        Contexts joined = contexts;
        return joined == null ? settings.size() : joined.world().size();
    }

    @Override
    public String name() {
        return settings.memberName();
    }

    @Override
    public List<WaitState> waits() {
        return engine.waits.states();
    }

    @Override
    public boolean isOut() {
        return mesh.peers.isOut();
    }

    @Override
    public List<BackendState> backends() {
        return backends.states();
    }

    @Override
    public List<String> details(BackendState backend) {
        return backends.details(backend);
    }

    @Override
    public Optional<String> whyUnproved(BackendState transport) {
        return backends.whyUnproved(transport);
    }

    @Override
    public List<RouteState> routes() {
        return mesh.routes();
    }

    @Override
    public List<PeerState> peers() {
        return contexts == null ? List.of() : mesh.peerStates();
    }

    @Override
    public long ringOperations() {
        return engine.routed();
    }

    @Override
    public boolean awaitSettled() {
        return mesh.routes.links.awaitSettled();
    }

    /** Before a container's rank or one of its bundles stops: gives its last messages a short while to reach the peers. */
    void flushBeforeStop() {
        try {
            if (!isOut()) {
                mesh.flushWithin(settings.stopGrace());
            }
        } catch (YonderException _) {
            // It has stopped already.
        }
    }

    /** The first step of stopping: fails every operation in the job, and sends nothing more. */
    void closeRoutes() {
        mesh.routes.close(LEFT);
    }

    /** The second step: closes every mesh, after which peers count this rank as ended. Each step includes those before it. */
    synchronized void closeMeshes() {
        if (left) {
            return;
        }
        left = true;
        Welcome _ = newcomer.close();
        wireup.abort();
        closeRoutes();
        Optional.ofNullable(contexts).ifPresent(Contexts::stop);
        mesh.close(LEFT);
        otherMeshes.forEach(other -> other.close(LEFT));
    }

    /** The last step: closes the backends and the engine. A second call does nothing. */
    synchronized void stop() {
        if (stopped) {
            return;
        }
        stopped = true;
        closeMeshes();
        backends.close();
        removeMBeans.run();
        try {
            if (record != null) {
                Files.deleteIfExists(record);
            }
        } catch (IOException e) {
            LOG.warn("cannot delete {}: {}", record, e.getMessage());
        }
        engine.close();
        DeferredLog.flush();
    }
}
