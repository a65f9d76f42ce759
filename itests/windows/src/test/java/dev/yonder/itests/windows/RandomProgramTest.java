package dev.yonder.itests.windows;

import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.window.LockType.EXCLUSIVE;
import static dev.yonder.window.LockType.SHARED;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.yonder.AtomicOp;
import dev.yonder.Communicator;
import dev.yonder.Request;
import dev.yonder.harness.Job;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import dev.yonder.itests.windows.RandomProgram.Operation;
import dev.yonder.window.Epoch;
import dev.yonder.window.Exposure;
import dev.yonder.window.Window;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** {@code -Dyonder.test.seed} and {@code -Dyonder.test.programs} choose the first seed and how many follow. */
class RandomProgramTest {
    private static final int RANKS = 4;
    private static final int PHASES = 8;

    private enum Synchronisation {
        FENCE,
        LOCK_ALL,
        LOCK_EACH,
        POST_AND_START
    }

    @Scenario
    void shouldAgreeWithASequentialModel(Job job) {
        long first = Long.getLong("yonder.test.seed", 1);
        for (long seed : LongStream.range(first, first + Long.getLong("yonder.test.programs", 6))
                .toArray()) {
            job.onAll(rank -> {
                Communicator world = rank.communicator();
                world.subset(world.group(IntStream.range(0, RANKS).toArray()))
                        .ifPresent(members -> run(rank.on(members), seed));
            });
        }
    }

    private static void run(Rank rank, long seed) {
        RandomProgram program = new RandomProgram(seed, RANKS);
        Exposed.Kind kind = program.oneOf(List.of(Exposed.Kind.values()));
        try (Exposed exposed = Exposed.open(rank, kind, RandomProgram.SIZE)) {
            for (int phase = 0; phase < PHASES; phase++) {
                Synchronisation style = program.oneOf(List.of(Synchronisation.values()));
                Buffers.Kind bufferKind = program.oneOf(List.of(Buffers.Kind.values()));
                String where = "seed %d, phase %d (%s, %s, %s)".formatted(seed, phase, kind, style, bufferKind);
                List<Operation> mine = program.nextPhase().stream()
                        .filter(operation -> operation.origin() == rank.id())
                        .toList();
                try (Buffers buffers = new Buffers(rank, bufferKind)) {
                    List<Runnable> checks = new ArrayList<>();
                    synchronise(
                            rank,
                            exposed.window(),
                            style,
                            mine,
                            operation -> checks.add(issue(exposed, buffers, operation, where)));
                    checks.forEach(Runnable::run);
                }
                assertSameBytes(program.memory(rank.id()), exposed.memory(), where);
                rank.barrier();
            }
        }
    }

    /** Returns once every rank's operations on this one are complete. */
    private static void synchronise(
            Rank rank, Window window, Synchronisation style, List<Operation> operations, Consumer<Operation> issue) {
        switch (style) {
            case FENCE -> {
                window.fence();
                operations.forEach(issue);
                window.fence();
            }
            case LOCK_ALL -> {
                try (Epoch _ = window.lockAll()) {
                    operations.forEach(issue);
                }
                rank.barrier();
            }
            case LOCK_EACH -> {
                for (int target : window.group().ranks()) {
                    try (Epoch _ = window.lock((target + rank.id()) % 2 == 0 ? SHARED : EXCLUSIVE, target)) {
                        operations.stream()
                                .filter(operation -> operation.target() == target)
                                .forEach(issue);
                    }
                }
                rank.barrier();
            }
            case POST_AND_START -> {
                try (Exposure _ = window.post(window.group());
                        Epoch _ = window.start(window.group())) {
                    operations.forEach(issue);
                }
            }
        }
    }

    /** Returns the check of the operation's result, to run once it is complete. */
    private static Runnable issue(Exposed exposed, Buffers buffers, Operation o, String where) {
        Window window = exposed.window();
        long offset = exposed.base(o.target()) + o.offset();
        String what = where + ": " + o.kind() + " on rank " + o.target() + " at " + o.offset();
        if (o.flushFirst()) {
            window.flush(o.target());
        }
        if (o.kind() == RandomProgram.Kind.ATOMIC || o.kind() == RandomProgram.Kind.COMPARE_AND_SWAP) {
            LongSupplier old = issueAtomic(window, o, offset);
            long expected = Reference.value(o.type(), Reference.read(o.old(), 0, o.type()))
                    .longValue();
            return () -> assertEquals(expected, old.getAsLong(), what);
        }
        MemorySegment result = buffers.allocate(o.old().byteSize());
        MemorySegment source = buffers.copyOf(o.operand());
        Optional<Request<Void>> request = Optional.empty();
        if (o.async()) {
            request = Optional.of(issueWithRequest(window, o, source, result, offset));
        } else {
            issuePlain(window, o, source, result, offset);
        }
        Optional<Request<Void>> ended = request;
        return () -> {
            if (o.kind() == RandomProgram.Kind.GET || o.kind() == RandomProgram.Kind.FETCH) {
                assertSameBytes(o.old(), result, what);
            }
            ended.ifPresent(done -> done.await(Duration.ZERO));
        };
    }

    private static LongSupplier issueAtomic(Window window, Operation o, long offset) {
        long operand = Reference.read(o.operand(), 0, o.type());
        boolean add = o.kind() == RandomProgram.Kind.ATOMIC;
        if (o.async()) {
            Request<Long> request = add
                    ? window.fetchIntegerAsync(AtomicOp.ADD, o.type(), o.target(), offset, operand)
                    : window.compareAndSwapIntegerAsync(o.type(), o.target(), offset, o.comparand(), operand);
            return request::await;
        }
        long old = add
                ? window.fetchInteger(AtomicOp.ADD, o.type(), o.target(), offset, operand)
                : window.compareAndSwapInteger(o.type(), o.target(), offset, o.comparand(), operand);
        return () -> old;
    }

    private static void issuePlain(
            Window window, Operation o, MemorySegment source, MemorySegment result, long offset) {
        switch (o.kind()) {
            case PUT -> window.put(source, o.target(), offset);
            case GET -> window.get(result, o.target(), offset);
            case ACCUMULATE -> window.accumulate(source, o.type(), o.op(), o.target(), offset);
            default -> window.getAndAccumulate(source, result, o.type(), o.op(), o.target(), offset);
        }
    }

    private static Request<Void> issueWithRequest(
            Window window, Operation o, MemorySegment source, MemorySegment result, long offset) {
        return switch (o.kind()) {
            case PUT -> window.putAsync(source, o.target(), offset);
            case GET -> window.getAsync(result, o.target(), offset);
            case ACCUMULATE -> window.accumulateAsync(source, o.type(), o.op(), o.target(), offset);
            default -> window.getAndAccumulateAsync(source, result, o.type(), o.op(), o.target(), offset);
        };
    }
}
