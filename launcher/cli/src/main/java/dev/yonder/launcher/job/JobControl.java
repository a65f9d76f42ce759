package dev.yonder.launcher.job;

import dev.yonder.control.ControlChannel;
import dev.yonder.control.discovery.RankRecord;
import dev.yonder.control.management.CtlRequest;
import dev.yonder.control.management.CtlRequest.Action;
import dev.yonder.control.management.Monitor.PeerState;
import dev.yonder.control.management.Monitor.RouteState;
import dev.yonder.control.management.Monitor.WaitState;
import dev.yonder.control.process.ProcessId;
import dev.yonder.settings.Encryption;
import dev.yonder.settings.Spelling;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.NoRouteToHostException;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Swaps the backends and reads the counters of a running job, on all its live ranks or on one. Each change returns once
 * it holds, and a refusal throws {@link IOException} with the ranks and their reasons. Thread-safe.
 */
public final class JobControl {
    /** The failure of a rank that has exited or closed. */
    public static final String LEFT = "it has left the job";

    private static final String STOPPED = "it does not answer, since its process is stopped";
    private static final Duration START_WAIT = Duration.ofMinutes(2);
    /** Ranks join together, so one that still has no record this long after the first has left the job. */
    private static final Duration LATE_RANK_WAIT = Duration.ofSeconds(15);

    private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(10);
    private static final Duration ANSWER_TIMEOUT = Duration.ofMinutes(5);

    private static final int MAX_CONNECTIONS = 256;

    private final List<RankRecord> all;
    private final List<RankRecord> targets;
    private final List<String> prefix;

    /** One bundle of one rank. It travels as its fields, in order. */
    public record BundleState(
            long id, String name, String state, String version, boolean swappable, String backend, String why) {
        static BundleState decode(List<String> row) {
            return new BundleState(
                    Long.parseLong(row.get(0)),
                    row.get(1),
                    row.get(2),
                    row.get(3),
                    Boolean.parseBoolean(row.get(4)),
                    row.get(5),
                    row.get(6));
        }
    }

    /** What the ranks said: the answers of some, and why the others gave none. A subject is what the one rank has asked in turn. */
    public record Answers<T>(
            SortedMap<Integer, T> byRank,
            SortedMap<Integer, String> failures,
            @Nullable String subject) {
        /** Returns the answers if all ranks gave one. */
        public SortedMap<Integer, T> orThrow() throws IOException {
            if (failures.isEmpty()) {
                return byRank;
            }
            if (subject != null) {
                throw new IOException(subject + ": " + failures.firstEntry().getValue());
            }
            Map<String, List<String>> ranksByReason = new LinkedHashMap<>();
            failures.forEach((rank, reason) -> ranksByReason
                    .computeIfAbsent(reason, _ -> new ArrayList<>())
                    .add("" + rank));
            throw new IOException(ranksByReason.entrySet().stream()
                            .map(group -> (group.getValue().size() == 1 ? "rank " : "ranks ")
                                    + String.join(", ", group.getValue()) + ": " + group.getKey())
                            .collect(Collectors.joining("; "))
                    + (byRank.isEmpty() ? "" : "; it worked on ranks " + byRank.keySet()));
        }
    }

    private JobControl(List<RankRecord> all, List<RankRecord> targets, List<String> prefix) {
        this.all = all;
        this.targets = targets;
        this.prefix = prefix;
    }

    /** Finds a job of this user's that has a rank on this machine, and waits if a launcher is still starting it. */
    public static JobControl of(String job) throws IOException {
        return ofLocalRanks(job).withRemoteRanks();
    }

    /** As {@link #of}, for the ranks on this machine alone. It asks none of them. */
    public static JobControl ofLocalRanks(String job) throws IOException {
        long startNs = System.nanoTime();
        long lastEmptyNs = startNs;
        while (true) {
            List<JobClaim> claims = JobClaim.of(job);
            List<RankRecord> running = RankRecord.running();
            List<RankRecord> ranks =
                    running.stream().filter(rank -> rank.job().equals(job)).toList();
            long nowNs = System.nanoTime();
            lastEmptyNs = ranks.isEmpty() ? nowNs : lastEmptyNs;
            boolean mayWait = nowNs - startNs < START_WAIT.toNanos() && nowNs - lastEmptyNs < LATE_RANK_WAIT.toNanos();
            if (mayWait && claims.stream().anyMatch(claim -> claim.expectsMoreThan(ranks))) {
                LockSupport.parkNanos(20_000_000);
            } else if (ranks.isEmpty()) {
                List<String> others =
                        running.stream().map(RankRecord::job).distinct().toList();
                throw new IOException("no job named '" + job + "' is running" + Spelling.hint(job, others)
                        + (others.isEmpty() ? "" : "; there are " + String.join(", ", others)));
            } else if (ranks.stream().map(RankRecord::rank).distinct().count() < ranks.size()) {
                throw new IOException("more than one running job is named '" + job + "'");
            } else {
                return new JobControl(ranks, ranks, List.of());
            }
        }
    }

    /** Adds the ranks that have no record here, as the first that has one and answers knows them. */
    public JobControl withRemoteRanks() throws IOException {
        List<RankRecord> local = all;
        if (local.size() == local.getFirst().size()) {
            return this;
        }
        String space = ProcessId.current().space();
        SortedMap<Integer, RankRecord> ranks = new TreeMap<>();
        local.forEach(rank -> ranks.put(rank.rank(), rank));
        IOException failure = null;
        for (RankRecord asked : local) {
            try {
                checkNotStopped(asked);
                asked.askForMembers(CONNECT_TIMEOUT).stream()
                        .filter(member -> !member.process().space().equals(space)
                                || member.process().isRunning())
                        .forEach(member -> ranks.putIfAbsent(member.rank(), member));
                List<RankRecord> everywhere = List.copyOf(ranks.values());
                return new JobControl(everywhere, everywhere, List.of());
            } catch (IOException e) {
                failure = e;
            }
        }
        throw new IOException("cannot find all of job '%s'; rank %d: %s"
                .formatted(local.getFirst().job(), local.getLast().rank(), reason(Objects.requireNonNull(failure))));
    }

    /** Returns the ranks that this acts on. */
    public List<RankRecord> ranks() {
        return targets;
    }

    /** Narrows this to one rank. */
    public JobControl rank(int rank) throws IOException {
        List<RankRecord> one =
                all.stream().filter(record -> record.rank() == rank).toList();
        if (one.isEmpty()) {
            throw new IOException("rank %d of job '%s' is not running; the ranks that are: %s"
                    .formatted(
                            rank,
                            all.getFirst().job(),
                            all.stream().map(RankRecord::rank).toList()));
        }
        return new JobControl(all, one, prefix);
    }

    /** Narrows this to some of the ranks that it acts on. */
    public JobControl only(Collection<Integer> ranks) {
        return new JobControl(
                all,
                targets.stream().filter(rank -> ranks.contains(rank.rank())).toList(),
                prefix);
    }

    /** Acts on whatever one rank passes requests on to, when they start with these words. No other rank is told. */
    public JobControl through(int rank, List<String> words) throws IOException {
        List<RankRecord> one = rank(rank).targets;
        return new JobControl(one, one, List.copyOf(words));
    }

    public void stop(String bundle) throws IOException {
        change(Action.STOP, List.of(bundle));
    }

    public void start(String bundle) throws IOException {
        change(Action.START, List.of(bundle));
    }

    /** Replaces a bundle with the same code in a new class loader. */
    public void update(String bundle) throws IOException {
        change(Action.UPDATE, List.of(bundle));
    }

    public Answers<List<BundleState>> bundles() {
        return table(Action.LIST, BundleState::decode);
    }

    /** Returns each rank's route counters, which only grow. */
    public Answers<List<RouteState>> routes() {
        return table(Action.ROUTES, RouteState::decode);
    }

    /** Returns what each rank knows of every rank. */
    public Answers<List<PeerState>> peers() {
        return table(Action.PEERS, PeerState::decode);
    }

    /** Returns each rank's threads that have been waiting for a while. */
    public Answers<List<WaitState>> waits() {
        return table(Action.WAITS, WaitState::decode);
    }

    /** Sends each rank a request that changes nothing. A rank on this machine that is stopped fails at once. */
    public <T> Answers<T> query(List<String> request, Function<List<String>, T> parser) {
        return ask(targets, request, true, parser);
    }

    /** Connects to the first rank that this acts on. */
    public ControlChannel connect() throws IOException {
        return connect(targets.getFirst());
    }

    /** Takes the operands as {@code ctl} does. The last is a jar's path for an install, and for an update with two. Returns the warnings. */
    public SortedMap<Integer, List<String>> change(Action action, List<String> operands) throws IOException {
        List<String> sent = new ArrayList<>(operands);
        if (action == Action.INSTALL || sent.size() == 2) {
            sent.add(encode(Path.of(sent.removeLast())));
        }
        SortedMap<Integer, List<String>> warnings = ask(
                        targets, new CtlRequest(action, sent).encode(), false, Function.<List<String>>identity())
                .orThrow();
        // A rank settles with the peers as they were; those that changed after it have moved its routes again.
        if (all.size() > 1) {
            Answers<?> settled =
                    ask(all, new CtlRequest(Action.SETTLE, List.of()).encode(), false, Function.identity());
            settled.failures()
                    .keySet()
                    .retainAll(targets.stream().map(RankRecord::rank).toList());
            settled.orThrow();
        }
        return warnings;
    }

    private <T> Answers<List<T>> table(Action action, Function<List<String>, T> decoder) {
        CtlRequest request = new CtlRequest(action, List.of());
        return query(
                request.encode(),
                words -> CtlRequest.decodeTable(words).stream().map(decoder).toList());
    }

    private <T> Answers<T> ask(
            List<RankRecord> ranks, List<String> words, boolean isQuery, Function<List<String>, T> parser) {
        List<String> request = new ArrayList<>(prefix);
        request.addAll(words);
        Semaphore connections = new Semaphore(MAX_CONNECTIONS);
        Map<Integer, CompletableFuture<T>> pending = new TreeMap<>();
        for (RankRecord rank : ranks) {
            connections.acquireUninterruptibly();
            pending.put(
                    rank.rank(),
                    CompletableFuture.supplyAsync(
                                    () -> parser.apply(askOne(rank, request, isQuery)), Thread::startVirtualThread)
                            .whenComplete((_, _) -> connections.release()));
        }
        Answers<T> answers =
                new Answers<>(new TreeMap<>(), new TreeMap<>(), prefix.isEmpty() ? null : String.join(" ", prefix));
        pending.forEach((rank, answer) -> {
            try {
                answers.byRank().put(rank, answer.join());
            } catch (CompletionException e) {
                answers.failures().put(rank, reason(Objects.requireNonNullElse(e.getCause(), e)));
            }
        });
        return answers;
    }

    private static List<String> askOne(RankRecord rank, List<String> request, boolean isQuery) {
        try {
            if (isQuery) {
                checkNotStopped(rank);
            }
            try (ControlChannel channel = connect(rank)) {
                channel.setTimeout(ANSWER_TIMEOUT);
                return channel.ask(request);
            }
        } catch (IOException e) {
            throw new CompletionException(e);
        }
    }

    /** Only a rank's own record shows that it is on this machine. */
    private static void checkNotStopped(RankRecord rank) throws IOException {
        if (rank.counters() >= 0 && rank.process().isStopped()) {
            throw new IOException(STOPPED);
        }
    }

    private static ControlChannel connect(RankRecord rank) throws IOException {
        return ControlChannel.connect(rank.control(), rank.key(), Encryption.REMOTE, CONNECT_TIMEOUT);
    }

    private static String reason(Throwable failure) {
        return switch (failure) {
            case SocketTimeoutException _ -> "it does not answer";
            case NoRouteToHostException _ -> "it cannot be reached";
            case SocketException e
            when String.valueOf(e.getMessage()).contains("unreachable") -> "it cannot be reached";
            case EOFException _, SocketException _ -> LEFT;
            default -> String.valueOf(failure.getMessage());
        };
    }

    private static String encode(Path jar) throws IOException {
        Usage.require(
                Files.isReadable(jar) && !Files.isDirectory(jar), "cannot read %s: %s", jar, Usage.whyUnreadable(jar));
        try (InputStream in = Files.newInputStream(jar)) {
            byte[] bytes = in.readNBytes(ControlChannel.MAX_JAR_BYTES + 1);
            if (bytes.length > ControlChannel.MAX_JAR_BYTES) {
                throw new IOException(jar + " is past the limit of " + ControlChannel.MAX_JAR_BYTES + " bytes");
            }
            return Base64.getEncoder().encodeToString(bytes);
        }
    }
}
