package dev.yonder.itests.faults;

import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Failures.assertPeerFailed;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.Communicator;
import dev.yonder.Message;
import dev.yonder.ReduceOp;
import dev.yonder.Request;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Collective;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Task;
import dev.yonder.harness.Trial;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Every collective, and an exchange of messages, each repeated and checked by a thread of its own on a duplicate. */
final class CollectiveLoad {
    private static final String NAME = "collective load";
    private static final int[] LENGTHS = {8, 3000, 40, 150_000};

    private final List<Loop> loops = new ArrayList<>();
    private final Loop messages;
    private volatile boolean stopping;

    private CollectiveLoad(Communicator members) {
        for (Collective collective : Collective.values()) {
            loops.add(new Loop(members.duplicate(), collective::check));
        }
        messages = new Loop(members.duplicate(), CollectiveLoad::exchange);
    }

    /** Collective. */
    static void start(Rank rank, Communicator members) {
        CollectiveLoad load = rank.keep(NAME, new CollectiveLoad(members));
        load.all().forEach(Loop::start);
        load.awaitProgress();
    }

    static CollectiveLoad of(Rank rank) {
        return rank.kept(NAME, CollectiveLoad.class);
    }

    private List<Loop> all() {
        return Stream.concat(loops.stream(), Stream.of(messages)).toList();
    }

    /** Sends each member a message, and takes theirs as they come. */
    static void exchange(Trial trial) {
        Communicator members = trial.members();
        int tag = (int) trial.seed();
        List<Request<Void>> sends = IntStream.range(0, members.size())
                .mapToObj(to -> members.sendAsync(Bytes.random(64L * tag + members.rank(), trial.length()), to, tag))
                .toList();
        Set<Integer> origins = new HashSet<>();
        while (origins.size() < members.size()) {
            Message message = members.receive(trial.buffers(), Communicator.ANY, tag);
            assertTrue(origins.add(message.origin()), "a message came twice");
            assertSameBytes(Bytes.random(64L * tag + message.origin(), trial.length()), message.data(), "a message");
        }
        Request.awaitAll(sends);
    }

    /** Waits until every thread has finished another call. */
    void awaitProgress() {
        List<Loop> all = all();
        long[] before = all.stream().mapToLong(loop -> loop.calls.get()).toArray();
        for (int i = 0; i < before.length; i++) {
            Loop loop = all.get(i);
            long calls = before[i];
            Await.until("every collective goes on", () -> loop.calls.get() > calls || loop.task.isDone());
            if (loop.task.isDone()) {
                loop.task.join();
            }
        }
    }

    /** Collective: ends the threads, and fails if any has. */
    void stop() {
        stopping = true;
        all().forEach(loop -> loop.task.join());
    }

    /** Checks that every collective ends for the loss of this world rank. */
    void awaitLossInCollectives(int victim) {
        loops.forEach(loop -> loop.awaitLoss(victim));
    }

    /** A long message to a survivor that has given up is waiting until that one shrinks. */
    void awaitLossInMessages(int victim) {
        messages.awaitLoss(victim);
    }

    private final class Loop {
        final AtomicLong calls = new AtomicLong();
        final Communicator members;
        final Consumer<Trial> call;
        Task task;

        Loop(Communicator members, Consumer<Trial> call) {
            this.members = members;
            this.call = call;
        }

        void start() {
            // The threads start at different lengths, so that a fault finds some in each.
            int phase = all().indexOf(this);
            task = Task.start(() -> {
                do {
                    for (int i = 0; i < LENGTHS.length; i++) {
                        long seed = calls.get();
                        call.accept(Trial.of(members, seed, LENGTHS[(phase + i) % LENGTHS.length])
                                .withAsync((seed / LENGTHS.length + members.rank()) % 2 == 0));
                        calls.incrementAndGet();
                    }
                } while (members.allreduce(stopping ? 1 : 0, ReduceOp.MIN) == 0);
            });
        }

        void awaitLoss(int victim) {
            assertPeerFailed(victim, () -> {
                try {
                    task.join();
                } catch (CompletionException e) {
                    throw e.getCause();
                }
            });
        }
    }
}
