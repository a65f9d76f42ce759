package dev.yonder.core.collective;

import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.core.Buffers;
import dev.yonder.core.Progress;
import dev.yonder.core.Promise;
import dev.yonder.core.memory.Copies;
import dev.yonder.core.memory.RawMemory;
import dev.yonder.core.progress.ProgressEngine;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Runs one context's collectives, whose arguments have been checked, in the order of their calls. Thread-safe. */
final class Collectives {
    private static final Progress.Blocker ASYNC = new Progress.Blocker("an async collective", "", List.of(), true);

    private final LocalContext context;
    private final ProgressEngine engine;
    private final Collective collective;
    private final Rounds rounds;
    private final AsyncQueue queue;
    private final ReentrantLock lock = new ReentrantLock();

    Collectives(LocalContext context) {
        this.context = context;
        engine = context.contexts.engine;
        collective = new Collective(context);
        rounds = collective.rounds;
        queue = new AsyncQueue(context, collective);
    }

    /** Takes the lock, and waits for every earlier call. The caller must {@link #unlock()}. */
    void lock() {
        lock.lock();
        context.markUser();
        if (!queue.isEmpty() || collective.isActive()) {
            awaitEarlierCalls();
        }
    }

    private void awaitEarlierCalls() {
        try {
            checkNotInside();
            awaitAsyncCalls();
        } catch (RuntimeException | Error e) {
            lock.unlock();
            throw e;
        }
    }

    /** The other members count on the call that is given up here. */
    private void awaitAsyncCalls() {
        try {
            engine.await(queue::isEmpty, Progress.FOREVER, false, ASYNC);
        } catch (YonderException e) {
            context.desert(String.valueOf(e.getMessage()));
            throw e;
        }
    }

    private void checkNotInside() {
        if (queue.isEmpty() && collective.isActive()) {
            throw Checks.invalid(
                    "the allocator of " + collective.describe() + " called a collective on the same communicator");
        }
    }

    void unlock() {
        lock.unlock();
    }

    /** Returns whether any member raised its flag. */
    boolean barrier(CallKind call, WaitKind waitKind, boolean flag) {
        lock();
        try {
            collective.begin(call, Collective.NO_LENGTH, Collective.NO_ROOT, waitKind);
            rounds.startBarrier(flag);
            collective.completeRounds();
            collective.end();
            return rounds.isRaised();
        } catch (RuntimeException | Error e) {
            throw collective.fail(e);
        } finally {
            unlock();
        }
    }

    /** Combines one element of 8 bytes. It matches the call on a buffer of that length. */
    long allreduce(long bits, DataType type, ReduceOp op) {
        lock();
        try {
            startAllreduce(Long.BYTES, type, op);
            rounds.data.words[0] = bits;
            collective.completeRounds();
            collective.end();
            return rounds.data.words[0];
        } catch (RuntimeException | Error e) {
            throw collective.fail(e);
        } finally {
            unlock();
        }
    }

    /** Combines a primitive array in place, whose elements start at an offset and fit the rounds. */
    void allreduce(Object array, long start, int length, DataType type, ReduceOp op) {
        lock();
        try {
            startAllreduce(length, type, op);
            RawMemory.copy(array, start, rounds.data.words, RawMemory.LONG_ARRAY_START, length);
            collective.completeRounds();
            RawMemory.copy(rounds.data.words, RawMemory.LONG_ARRAY_START, array, start, length);
            collective.end();
        } catch (RuntimeException | Error e) {
            throw collective.fail(e);
        } finally {
            unlock();
        }
    }

    private void startAllreduce(int length, DataType type, ReduceOp op) {
        collective.begin(Algorithm.ALLREDUCE.call, length, Collective.NO_ROOT, type, op, WaitKind.COLLECTIVE);
        rounds.startReduction(length, type, op);
    }

    /** Runs an algorithm that combines nothing. */
    void move(
            CallKind call, Algorithm algorithm, MemorySegment source, MemorySegment destination, long each, int root) {
        run(call, algorithm, source, destination, each, root, null, ReduceOp.REPLACE);
    }

    void run(
            CallKind call,
            Algorithm algorithm,
            MemorySegment source,
            MemorySegment destination,
            long each,
            int root,
            @Nullable DataType type,
            ReduceOp op) {
        lock();
        try {
            collective.begin(call, each, root, type, op, WaitKind.COLLECTIVE);
            collective.perform(algorithm, source, destination, each);
            collective.end();
        } catch (RuntimeException | Error e) {
            throw collective.fail(e);
        } finally {
            unlock();
        }
    }

    /** Runs a call whose lengths need not match. */
    <T> T runUnequal(CallKind call, int root, Function<Collective, T> body) {
        lock();
        try {
            collective.begin(call, Collective.NO_LENGTH, root, WaitKind.COLLECTIVE);
            T result = body.apply(collective);
            collective.end();
            return result;
        } catch (RuntimeException | Error e) {
            throw collective.fail(e);
        } finally {
            unlock();
        }
    }

    /** Starts an algorithm behind the earlier calls. A buffer that it does not use is {@link MemorySegment#NULL}. */
    @SuppressWarnings("NullAway") // Void has no other value.
    Request<Void> start(
            Algorithm algorithm,
            MemorySegment source,
            MemorySegment destination,
            long each,
            int root,
            @Nullable DataType type,
            ReduceOp op) {
        boolean confined = Buffers.isConfined(destination);
        MemorySegment result = confined ? Allocations.onHeap(destination.byteSize()) : destination;
        Promise<@Nullable Void> promise = new Promise<>(engine, ASYNC);
        AsyncQueue.Entry entry = new AsyncQueue.Entry(
                algorithm, Allocations.readableByAny(source), result, each, root, type, op, promise);
        lock.lock();
        try {
            checkNotInside();
            context.markUser();
            engine.lock();
            try {
                queue.add(entry);
            } finally {
                engine.unlock(false);
            }
        } finally {
            lock.unlock();
        }
        engine.noteActivity();
        return confined
                ? new ConfinedRequest<>(promise, () -> Copies.copy(result, 0, destination, 0, result.byteSize()))
                : promise;
    }
}
