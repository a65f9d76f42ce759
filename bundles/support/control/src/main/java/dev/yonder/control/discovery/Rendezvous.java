package dev.yonder.control.discovery;

import dev.yonder.control.ControlChannel;
import dev.yonder.control.ControlListener;
import dev.yonder.control.JobKey;
import dev.yonder.settings.Encryption;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A job's root, which {@link RootClient}s call. The launcher hosts it, or else rank 0, for as long as the job runs. At first each
 * rank brings one entry, and receives all of them. Once the job is running, a rank that comes is a <i>newcomer</i>: it calls again
 * and again, until the job has fetched its entry and contacted it. An entry's first word names its member.
 *
 * <p>It keeps {@link #MAX_WAITING} ranks waiting and tells the rest to call again, so its threads do not grow with the job.
 * Thread-safe.
 */
public final class Rendezvous implements Closeable {
    public static final int MAX_WAITING = 64;

    /** The longest that a call is kept waiting. */
    private static final long HOLD_NS = 1_000_000_000;

    /** A newcomer that has not called for this long has gone. */
    private static final long GONE_NS = 5_000_000_000L;

    /** How long closing waits for the next rank to fetch its answer. */
    private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(10);

    private static final int NAMED_MISSING = 20;

    private final int size;
    private final ControlListener listener;

    // Guarded by this.
    /** The entries of the ranks that start the job. */
    private final Map<Integer, String> entries = new TreeMap<>();

    private final BitSet unanswered = new BitSet();

    /** The member of each rank of the running job, as far as it is known here. */
    private final Map<Integer, String> holders = new HashMap<>();

    private final Map<Integer, Newcomer> newcomers = new HashMap<>();

    /** The members whose processes the launcher has seen end. */
    private final Set<String> ended = new HashSet<>();

    private boolean running;
    private int waiting;

    /** Why no further rank can join. */
    private @Nullable String refusal;

    private record Newcomer(String entry, long calledNs) {}

    /** Listens at once. The timeout bounds each read of a caller's proof of the key. */
    public Rendezvous(InetSocketAddress address, JobKey key, Encryption encryption, int size, Duration timeout)
            throws IOException {
        this.size = size;
        listener = new ControlListener(address, key, encryption, timeout, this::serve);
    }

    public InetSocketAddress address() {
        return listener.address();
    }

    /** Fails the ranks that wait and those still to come, unless the job is running. */
    public synchronized void abort(String reason) {
        if (!running) {
            turnAway(reason);
        }
    }

    /** Fails the newcomers and the ranks that wait, and those still to come. */
    public synchronized void turnAway(String reason) {
        refusal = refusal == null ? reason : refusal;
        notifyAll();
    }

    /** For a launcher: says that a rank's process has ended. Returns whether the job had been running, and has no member left. */
    public synchronized boolean onExit(int rank) {
        Optional.ofNullable(newcomers.remove(rank)).ifPresent(newcomer -> ended.add(memberOf(newcomer.entry)));
        Optional.ofNullable(holders.remove(rank)).ifPresent(ended::add);
        unanswered.clear(rank);
        if (!running) {
            entries.remove(rank);
        }
        notifyAll();
        return running && holders.isEmpty();
    }

    /** For a launcher whose job has no member left: lets the ranks that come start it afresh. */
    public synchronized void startOver() {
        running = false;
        entries.clear();
        newcomers.clear();
    }

    /** Names the ranks that have not come. */
    public synchronized String missing() {
        List<Integer> first = IntStream.range(0, size)
                .filter(rank -> !entries.containsKey(rank))
                .limit(NAMED_MISSING)
                .boxed()
                .toList();
        int more = size - entries.size() - first.size();
        return "ranks " + first + (more > 0 ? " and " + more + " more" : "");
    }

    private static String memberOf(String entry) {
        return entry.split(" ", 2)[0];
    }

    private void serve(ControlChannel channel) throws IOException {
        List<String> request = channel.receive();
        List<String> words = request.stream().skip(1).toList();
        try {
            switch (request.getFirst()) {
                case RootClient.JOIN -> serveJoin(channel, Integer.parseInt(words.get(0)), words);
                case RootClient.FETCH -> channel.answer(fetch(words));
                case RootClient.ADMITTED -> channel.answer(admit(words));
                default -> channel.refuse("not a request to a job's root");
            }
        } catch (NumberFormatException | IndexOutOfBoundsException | NoSuchElementException _) {
            channel.refuse("not a request to a job's root");
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        }
    }

    private void serveJoin(ControlChannel channel, int rank, List<String> words)
            throws IOException, InterruptedException {
        List<String> answer = join(rank, Integer.parseInt(words.get(1)), words.get(2), words.get(3));
        try {
            channel.answer(answer);
        } finally {
            if (answer.getFirst().equals(RootClient.ALL) || answer.getFirst().equals(RootClient.REFUSED)) {
                noteAnswered(rank, words.get(2));
            }
        }
    }

    /** The caller names the member whose entry its own may replace, because that has ended. */
    private synchronized List<String> join(int rank, int theirSize, String entry, String replaced)
            throws InterruptedException {
        boolean held = false;
        if (!running && refusal == null && !ended.contains(memberOf(entry))) {
            String earlier = entries.getOrDefault(rank, entry);
            if (theirSize != size || rank < 0 || rank >= size) {
                return List.of(
                        RootClient.REFUSED,
                        "rank " + rank + " of " + theirSize + " does not fit this job of " + size + " ranks");
            } else if (!earlier.equals(entry) && !memberOf(earlier).equals(replaced)) {
                return List.of(RootClient.TAKEN, memberOf(earlier));
            }
            enter(rank, entry);
            held = waiting < MAX_WAITING;
            if (held) {
                hold(() -> running || refusal != null);
            }
        }
        if (entries.size() == size && entry.equals(entries.get(rank))) {
            return Stream.concat(Stream.of(RootClient.ALL), entries.values().stream())
                    .toList();
        } else if (refusal != null) {
            return List.of(RootClient.REFUSED, refusal);
        } else if (!running) {
            return List.of(held ? RootClient.AGAIN : RootClient.LATER);
        }
        newcomers.put(rank, new Newcomer(entry, System.nanoTime()));
        notifyAll();
        return List.of(RootClient.RUNNING, holders.getOrDefault(rank, ""));
    }

    private void enter(int rank, String entry) {
        entries.put(rank, entry);
        unanswered.set(rank);
        if (entries.size() == size) {
            running = true;
            entries.forEach((holder, text) -> holders.put(holder, memberOf(text)));
            notifyAll();
        }
    }

    private void hold(BooleanSupplier done) throws InterruptedException {
        waiting++;
        try {
            long endNs = System.nanoTime() + HOLD_NS;
            for (long leftNs = HOLD_NS; leftNs > 0 && !done.getAsBoolean(); leftNs = endNs - System.nanoTime()) {
                TimeUnit.NANOSECONDS.timedWait(this, leftNs);
            }
        } finally {
            waiting--;
        }
    }

    /** A root that a new rank 0 has opened learns here that the job is running. */
    private synchronized List<String> fetch(List<String> words) throws InterruptedException {
        List<Integer> ranks =
                Stream.of(words.getFirst().split(",", -1)).map(Integer::valueOf).toList();
        Set<String> unwanted = Set.copyOf(words.subList(1, words.size()));
        if (!running) {
            running = true;
            entries.clear();
            unanswered.clear();
            notifyAll();
        }
        newcomers.values().removeIf(newcomer -> System.nanoTime() - newcomer.calledNs > GONE_NS);
        Function<Integer, Optional<String>> wanted = rank -> Optional.ofNullable(newcomers.get(rank))
                .map(newcomer -> memberOf(newcomer.entry))
                .filter(member -> !unwanted.contains(member));
        hold(() -> refusal != null
                || ranks.stream().allMatch(rank -> wanted.apply(rank).isPresent()));
        return ranks.stream().map(rank -> wanted.apply(rank).orElse("")).toList();
    }

    private synchronized List<String> admit(List<String> members) {
        holders.clear();
        IntStream.range(0, members.size())
                .filter(rank -> !ended.contains(members.get(rank)))
                .forEach(rank -> holders.put(rank, members.get(rank)));
        return List.of();
    }

    private synchronized void noteAnswered(int rank, String entry) {
        if (entry.equals(entries.get(rank))) {
            unanswered.clear(rank);
            notifyAll();
        }
    }

    /** Says that no rank will call again, so that closing waits for none. */
    public synchronized void forgetCallers() {
        unanswered.clear();
        notifyAll();
    }

    /** Stops listening, once the ranks that start the job have been answered or have stopped calling. */
    @Override
    public void close() {
        abort("the job ended before " + missing() + " joined");
        try {
            awaitAnswers();
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        }
        listener.close();
    }

    private synchronized void awaitAnswers() throws InterruptedException {
        int before = Integer.MAX_VALUE;
        long giveUpNs = 0;
        while (!unanswered.isEmpty()) {
            if (unanswered.cardinality() < before) {
                before = unanswered.cardinality();
                giveUpNs = System.nanoTime() + CLOSE_TIMEOUT.toNanos();
            } else if (System.nanoTime() - giveUpNs >= 0) {
                return;
            }
            TimeUnit.NANOSECONDS.timedWait(this, giveUpNs - System.nanoTime());
        }
    }
}
