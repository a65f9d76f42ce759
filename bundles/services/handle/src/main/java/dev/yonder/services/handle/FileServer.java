package dev.yonder.services.handle;

import dev.yonder.ErrorCode;
import dev.yonder.Peer;
import dev.yonder.YonderException;
import dev.yonder.core.Completion;
import dev.yonder.core.Fault;
import dev.yonder.core.Lease;
import dev.yonder.core.OwnedArena;
import dev.yonder.core.Progress;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.SequencedSet;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/**
 * The threads and buffers with which one lease reads its registered files for others. Origins take turns, and each has few buffers
 * at a time, so that a slow one holds up neither a thread nor another origin. Thread-safe.
 */
final class FileServer implements Lease.LocalResource {
    private static final PerLease<FileServer> SERVERS = new PerLease<>(FileServer::new);

    private static final int THREADS = 8;
    private static final long BUFFER_BYTES = 1 << 20;
    private static final int MAX_BUFFERS = 64;
    private static final int BUFFERS_PER_ORIGIN = 4;
    private static final int MAX_WAITING = 65_536;
    private static final long IDLE_THREAD_SECONDS = 10;
    private static final Fault CLOSED = new Fault(ErrorCode.NOT_FOUND, "the file's owner has closed");

    final Progress progress;

    private final Lease lease;
    private final OwnedArena arena;
    private final ThreadPoolExecutor threads;

    // Guarded by this, which is never held while waiting for the progress lock.
    private final Map<Peer, Origin> origins = new HashMap<>();

    /** The origins that have a job waiting, and may have another buffer. */
    private final SequencedSet<Origin> ready = new LinkedHashSet<>();

    private final Deque<MemorySegment> free = new ArrayDeque<>();
    private int buffersInUse;
    private boolean closed;

    /** A request that is served a buffer at a time. */
    interface Job {
        /** Takes one step on a thread of the server, and says whether another follows. It frees the buffer, now or later. */
        boolean step(Buffer buffer);

        /** Ends it in place of its next step. */
        void giveUp(Fault why);
    }

    private static final class Origin {
        final Peer peer;
        final Deque<Job> waiting = new ArrayDeque<>();
        int buffers;

        Origin(Peer peer) {
            this.peer = peer;
        }
    }

    /** One step's buffer. */
    final class Buffer {
        /** Empty until it is first filled. */
        MemorySegment memory;

        private final Origin origin;

        private Buffer(Origin origin, MemorySegment memory) {
            this.origin = origin;
            this.memory = memory;
        }

        void free() {
            giveBack(this);
        }

        /** Returns a completion that frees it, and then passes the outcome on. */
        Completion freeBefore(Completion then) {
            return new Completion() {
                @Override
                public void succeed(long result) {
                    free();
                    then.succeed(result);
                }

                @Override
                public void fail(Fault fault) {
                    free();
                    then.fail(fault);
                }
            };
        }

        /** Runs a function that may give the memory to the kernel. */
        <T> T fill(Function<MemorySegment, T> reader) {
            if (!arena.tryPin()) {
                throw CLOSED.exception();
            }
            try {
                memory = memory.byteSize() > 0 ? memory : arena.allocate(BUFFER_BYTES);
                return reader.apply(memory);
            } finally {
                arena.unpin();
            }
        }
    }

    private FileServer(Lease lease) {
        this.lease = lease;
        progress = lease.progress();
        arena = lease.mesh().memory().newArena();
        threads = new ThreadPoolExecutor(
                THREADS,
                THREADS,
                IDLE_THREAD_SECONDS,
                TimeUnit.SECONDS,
                new LinkedBlockingQueue<>(),
                Thread.ofPlatform()
                        .daemon()
                        .inheritInheritableThreadLocals(false)
                        .name("yonder-file")
                        .factory(),
                new ThreadPoolExecutor.DiscardPolicy());
        threads.allowCoreThreadTimeOut(true);
    }

    /** Throws CLOSED if the lease has stopped serving. */
    static FileServer of(Lease lease) {
        return SERVERS.of(lease);
    }

    /** Runs a task that needs no buffer. */
    void execute(Runnable task) {
        threads.execute(task);
    }

    synchronized void add(Peer peer, Job job) {
        Origin origin = origins.computeIfAbsent(peer, Origin::new);
        if (origin.waiting.size() >= MAX_WAITING) {
            throw new YonderException(
                    ErrorCode.LIMIT_EXCEEDED,
                    MAX_WAITING + " gets of " + peer + " already wait for files, which is the limit");
        }
        origin.waiting.addLast(job);
        dispatch(origin);
    }

    private void resume(Origin earlier, Job job) {
        synchronized (this) {
            if (!closed) {
                Origin origin = origins.computeIfAbsent(earlier.peer, Origin::new);
                origin.waiting.addFirst(job);
                dispatch(origin);
                return;
            }
        }
        job.giveUp(CLOSED);
    }

    private synchronized void giveBack(Buffer buffer) {
        if (buffer.memory.byteSize() > 0) {
            free.push(buffer.memory);
        }
        buffersInUse--;
        buffer.origin.buffers--;
        dispatch(buffer.origin);
    }

    /** Starts the steps that can start, now that an origin has changed. */
    private void dispatch(Origin changed) {
        review(changed);
        while (buffersInUse < MAX_BUFFERS && !ready.isEmpty()) {
            Origin origin = ready.removeFirst();
            Job job = origin.waiting.removeFirst();
            Buffer buffer = new Buffer(origin, free.isEmpty() ? MemorySegment.NULL : free.pop());
            buffersInUse++;
            origin.buffers++;
            review(origin);
            threads.execute(() -> {
                if (job.step(buffer)) {
                    resume(origin, job);
                }
            });
        }
    }

    private void review(Origin origin) {
        if (!origin.waiting.isEmpty() && origin.buffers < BUFFERS_PER_ORIGIN) {
            ready.add(origin);
        } else if (origin.waiting.isEmpty() && origin.buffers == 0) {
            origins.remove(origin.peer);
        }
    }

    /** Its registrations have closed, so every request that is left is refused. */
    @Override
    public void close() {
        SERVERS.remove(lease);
        List<Job> left = new ArrayList<>();
        synchronized (this) {
            closed = true;
            for (Origin origin : origins.values()) {
                left.addAll(origin.waiting);
                origin.waiting.clear();
            }
            ready.clear();
        }
        left.forEach(job -> job.giveUp(CLOSED));
        threads.shutdown();
        arena.close();
    }
}
