package dev.yonder.services.offload.host;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.YonderException;
import dev.yonder.core.Buffers;
import dev.yonder.core.Fault;
import dev.yonder.core.Lease;
import dev.yonder.core.OwnedArena;
import dev.yonder.core.Progress;
import dev.yonder.core.Promise;
import dev.yonder.core.SharedBlock;
import dev.yonder.offload.BufferRange;
import dev.yonder.offload.Domain;
import dev.yonder.offload.Exchange;
import dev.yonder.offload.PluginClient;
import dev.yonder.offload.Worker;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A domain's configuration and state machine. Each start and each stop runs on a thread of its own. Thread-safe. */
public final class HostDomain implements Domain {
    private final Lease lease;
    private final OwnedArena arena;
    private final ReentrantLock lock = new ReentrantLock();
    private final List<HostMesh.Buffer> buffers = new CopyOnWriteArrayList<>();
    private volatile State state = State.IDLE;
    private volatile boolean closed;
    private volatile boolean abandoned;
    private volatile @Nullable DomainRun run;
    private volatile SortedMap<Long, HostWorker> workers = new TreeMap<>();

    // Guarded by the lock.
    private int bufferCount = -1;
    private @Nullable Exchange exchange;
    private @Nullable Promise<Void> starting;
    private @Nullable Promise<Void> stopping;

    /** The lease's view of the domain. It is a separate object because the lease's {@code abandon} must not wait for workers. */
    private final Lease.LocalResource resource = new Lease.LocalResource() {
        /** Stops early. Otherwise this rank's workers would block the other ranks' collectives, while this rank waits for them. */
        @Override
        public void quiesce() {
            close();
        }

        @Override
        public void abandon() {
            abandoned = true;
            closed = true;
            Optional.ofNullable(run).ifPresent(DomainRun::disconnect);
            lease.progress().signal();
        }

        @Override
        public void close() {
            HostDomain.this.close();
        }
    };

    public HostDomain(Lease lease) {
        this.lease = lease;
        arena = lease.mesh().memory().newArena();
        lease.own(resource);
    }

    @Override
    public State state() {
        return state;
    }

    private <T> T locked(Supplier<T> step) {
        lock.lock();
        try {
            return step.get();
        } finally {
            lock.unlock();
        }
    }

    /** Runs the step with the lock held, or throws if the domain is in another state. */
    private <T> T inState(State wanted, String call, Supplier<T> step) {
        return locked(() -> {
            require(wanted, call);
            return step.get();
        });
    }

    private void require(State wanted, String call) {
        Fault fault = refusal(wanted, call);
        if (fault != null) {
            throw fault.exception();
        }
    }

    private @Nullable Fault refusal(State wanted, String call) {
        State now = state;
        if (closed) {
            return new Fault(ErrorCode.CLOSED, "the domain has been closed");
        }
        return now == wanted
                ? null
                : new Fault(ErrorCode.WRONG_STATE, call + " needs a domain that is " + wanted + ", but this is " + now);
    }

    private static YonderException invalid(String problem) {
        return new YonderException(ErrorCode.INVALID_ARGUMENT, problem);
    }

    private static <T> T notNull(@Nullable T value, String what) {
        if (value == null) {
            throw invalid(what + " is null");
        }
        return value;
    }

    @Override
    public Domain setBufferCount(int count) {
        return inState(State.IDLE, "setBufferCount", () -> {
            if (count < buffers.size()) {
                throw invalid(
                        "the buffer count cannot be " + count + ": " + buffers.size() + " buffers have been added");
            }
            if (count > MAX_BUFFERS) {
                throw new YonderException(
                        ErrorCode.LIMIT_EXCEEDED, count + " buffers are past the limit of " + MAX_BUFFERS);
            }
            bufferCount = count;
            return this;
        });
    }

    private void checkBufferCount() {
        if (bufferCount < 0) {
            throw new YonderException(ErrorCode.WRONG_STATE, "call setBufferCount before adding a buffer");
        }
        if (buffers.size() == bufferCount) {
            throw new YonderException(
                    ErrorCode.LIMIT_EXCEEDED, "the domain has all of its " + bufferCount + " buffers");
        }
    }

    @Override
    public Domain addBuffer(MemorySegment buffer) {
        return inState(State.IDLE, "addBuffer", () -> {
            Buffers.checkExposable(notNull(buffer, "the buffer"), "a domain", true);
            checkBufferCount();
            buffers.add(new HostMesh.Buffer(buffer, null));
            return this;
        });
    }

    @Override
    public MemorySegment allocateBuffer(long byteSize) {
        return inState(State.IDLE, "allocateBuffer", () -> {
            if (byteSize < 0) {
                throw invalid("a buffer cannot have " + byteSize + " bytes");
            }
            checkBufferCount();
            try {
                SharedBlock block = lease.mesh().memory().createBlock(arena, 1, byteSize);
                buffers.add(new HostMesh.Buffer(block.body(), block));
                return block.body();
            } catch (IOException e) {
                throw new YonderException(ErrorCode.NO_RESOURCES, String.valueOf(e.getMessage()));
            }
        });
    }

    @Override
    public Domain setWorkers(Map<Long, ? extends Worker> workersByMemberId) {
        return inState(State.IDLE, "setWorkers", () -> {
            SortedMap<Long, HostWorker> chosen = new TreeMap<>();
            notNull(workersByMemberId, "the map of workers").forEach((id, worker) -> {
                if (notNull(id, "a member id") < 0) {
                    throw invalid("a member id is 0 or more, not " + id);
                }
                if (!(worker instanceof HostWorker own)) {
                    throw invalid("member " + id + " is " + worker + ", which no OffloadService started");
                }
                own.sender.checkOpen();
                chosen.put(id, own);
            });
            workers = chosen;
            return this;
        });
    }

    @Override
    public Domain setExchange(Exchange chosen) {
        return inState(State.IDLE, "setExchange", () -> {
            if (notNull(chosen, "the exchange").index() < 0 || chosen.index() >= chosen.size()) {
                throw invalid(
                        "an exchange of " + chosen.size() + " participants cannot have the index " + chosen.index());
            }
            exchange = chosen;
            return this;
        });
    }

    @Override
    public Request<Void> startAsync() {
        return inState(State.IDLE, "start", () -> {
            if (exchange == null) {
                throw new YonderException(ErrorCode.WRONG_STATE, "call setExchange before starting the domain");
            }
            ExchangeRounds rounds = new ExchangeRounds(exchange, () -> state == State.STOPPING);
            DomainRun next =
                    new DomainRun(lease, workers, List.copyOf(buffers), () -> refusal(State.RUNNING, "a command"));
            run = next;
            state = State.STARTING;
            starting = OffloadHost.runInBackground(lease, "domain-start", () -> runStart(next, rounds));
            return starting;
        });
    }

    private void runStart(DomainRun next, ExchangeRounds rounds) {
        try {
            next.start(rounds);
            locked(() -> {
                rounds.checkNotStopped();
                state = State.RUNNING;
                return true;
            });
        } catch (RuntimeException | Error e) {
            try {
                next.end();
            } finally {
                run = null;
                // If a stop is waiting for this start, that stop sets the state to IDLE.
                locked(() -> state = state == State.STARTING ? State.IDLE : state);
            }
            throw e;
        }
    }

    @Override
    public List<Long> members() {
        return inState(State.RUNNING, "members", () -> Objects.requireNonNull(run))
                .members();
    }

    @Override
    public List<Long> ownMembers() {
        return List.copyOf(workers.keySet());
    }

    @Override
    public PluginClient plugin(long member, String name, int version) {
        DomainRun current = inState(State.RUNNING, "plugin", () -> Objects.requireNonNull(run));
        return current.senderTo(member).client(notNull(name, "the plugin's name"), version);
    }

    @Override
    public Optional<BufferRange> locate(MemorySegment segment) {
        if (notNull(segment, "the segment").isNative()) {
            for (int index = 0; index < buffers.size(); index++) {
                MemorySegment memory = buffers.get(index).memory();
                long offset = segment.address() - memory.address();
                if (offset >= 0
                        && offset <= memory.byteSize() - segment.byteSize()
                        && memory.scope().isAlive()) {
                    return Optional.of(new BufferRange(index, offset, segment.byteSize()));
                }
            }
        }
        return Optional.empty();
    }

    @Override
    public Request<Void> stopAsync() {
        return locked(() -> {
            require(state == State.STARTING ? State.STARTING : State.RUNNING, "stop");
            return beginStop();
        });
    }

    private Promise<Void> beginStop() {
        Promise<Void> start = Objects.requireNonNull(starting);
        Progress progress = lease.progress();
        state = State.STOPPING;
        stopping = OffloadHost.runInBackground(lease, "domain-stop", () -> {
            try {
                progress.await(start::hasEnded);
                DomainRun last = run;
                if (last != null) {
                    last.stop(() -> closed, () -> abandoned);
                }
            } finally {
                run = null;
                locked(() -> state = State.IDLE);
            }
        });
        return stopping;
    }

    @Override
    public void destroy() {
        if (!lock.tryLock()) {
            throw new YonderException(ErrorCode.IN_USE, "another thread is changing the domain");
        }
        try {
            require(State.IDLE, "destroy");
            closed = true;
        } finally {
            lock.unlock();
        }
        close();
    }

    @Override
    public void close() {
        stopAndFree().ifPresent(Promise::join);
    }

    @Override
    public void abandon() {
        abandoned = true;
        Optional<Promise<Void>> _ = stopAndFree();
    }

    /** Stops and frees the domain, and returns the stop that it waited for. An earlier stop reports through its own request. */
    private Optional<Promise<Void>> stopAndFree() {
        Optional<Promise<Void>> stop = locked(() -> {
            Optional.ofNullable(run).ifPresent(last -> last.losses.beginClosing());
            closed = true;
            return state == State.STARTING || state == State.RUNNING
                    ? Optional.of(beginStop())
                    : Optional.ofNullable(stopping).filter(request -> !request.hasEnded());
        });
        Progress progress = lease.progress();
        progress.signal();
        try {
            stop.ifPresent(request -> progress.await(request::hasEnded));
        } finally {
            lease.disown(resource);
            arena.close();
        }
        return stop;
    }
}
