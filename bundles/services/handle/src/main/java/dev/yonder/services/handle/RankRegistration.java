package dev.yonder.services.handle;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Buffers;
import dev.yonder.core.Lease;
import dev.yonder.core.Mesh;
import dev.yonder.core.Port;
import dev.yonder.core.Promise;
import dev.yonder.core.Target;
import dev.yonder.handle.Handle;
import dev.yonder.handle.Notice;
import dev.yonder.handle.Registration;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What this member has registered under one name: a region for its memory, and a port for its functions, notices and file. The
 * queues behind the port are made when first needed. Thread-safe.
 */
final class RankRegistration implements Registration, Lease.LocalResource, Port {
    final HandleName name;

    private final Lease lease;
    private final Mesh mesh;
    private final FunctionTable functions = new FunctionTable();
    private final NoticeQueue notices = new NoticeQueue();
    private final AtomicBoolean closed = new AtomicBoolean();

    /** Completes when the first close has finished, and fails if that close lost calls. */
    private final Promise<Boolean> closeResult;

    private final @Nullable MemorySegment memory;
    private final @Nullable ServedFile file;

    /** Frees memory that was allocated for it alone. */
    private final Lease.@Nullable LocalResource allocation;

    /** Set with the progress lock held, while the port is open. */
    private volatile @Nullable CallQueues queues;

    private volatile boolean portClosed;

    private RankRegistration(
            Lease lease,
            HandleName name,
            @Nullable MemorySegment memory,
            @Nullable ServedFile file,
            Lease.@Nullable LocalResource allocation) {
        this.lease = lease;
        this.mesh = lease.mesh();
        this.name = name;
        this.memory = memory;
        this.file = file;
        this.allocation = allocation;
        closeResult = new Promise<>(lease.progress());
        mesh.openPort(name.id(), this);
    }

    /** Starts to serve the program's memory, or only functions. */
    static RankRegistration over(Lease lease, @Nullable MemorySegment memory) {
        if (memory == null) {
            return new RankRegistration(
                    lease, HandleName.create(lease.mesh(), HandleName.Kind.FUNCTIONS, 0, false), null, null, null);
        }
        Buffers.checkExposable(memory, "a handle", false);
        HandleName name = HandleName.create(
                lease.mesh(),
                memory.isNative() ? HandleName.Kind.NATIVE : HandleName.Kind.HEAP,
                memory.byteSize(),
                memory.isReadOnly());
        lease.mesh().memory().exposeOpen(name.id(), memory, true);
        return new RankRegistration(lease, name, memory, null, null);
    }

    /**
     * Starts to serve new memory.
     *
     * @param allocation closes the arena, if the registration's close is to do that
     */
    static RankRegistration allocate(Lease lease, Arena arena, long byteSize, Lease.@Nullable LocalResource allocation)
            throws IOException {
        HandleName name = HandleName.create(lease.mesh(), HandleName.Kind.MAPPED, byteSize, false);
        return new RankRegistration(
                lease, name, lease.mesh().memory().exposeNew(name.id(), arena, byteSize), null, allocation);
    }

    static RankRegistration ofFile(Lease lease, Path path) {
        ServedFile file = new ServedFile(FileServer.of(lease), path);
        HandleName name = HandleName.create(lease.mesh(), HandleName.Kind.FILE, file.byteSize, true);
        lease.mesh().memory().offer(name.id(), file::handOver);
        return new RankRegistration(lease, name, null, file, null);
    }

    @Override
    public void receive(Target source, long tag, byte[] body) {
        if (body[0] == Requests.NOTICE) {
            notices.receive(source.peer(), body);
        } else if (body[0] == Requests.READ && file != null) {
            file.receive(source, tag, FileRequest.decode(body));
        } else {
            CallQueues calls = queues != null ? queues : new CallQueues(lease, label(), functions);
            queues = calls;
            calls.receive(source, tag, body);
        }
    }

    private String label() {
        return name.label(mesh);
    }

    @Override
    public Handle handle() {
        return new RankHandle(lease, name, lease::checkServing);
    }

    @Override
    public MemorySegment memory() {
        if (memory == null) {
            throw new YonderException(
                    ErrorCode.UNSUPPORTED,
                    label() + " has " + (file != null ? "a file" : "only functions") + ", and no memory");
        }
        return memory;
    }

    @Override
    public Optional<Notice> awaitNotice(Duration timeout) {
        Optional<Notice> notice = notices.take(lease.progress(), timeout, () -> portClosed);
        if (notice.isEmpty() && portClosed) {
            return notices.take(lease.progress(), timeout, () -> true).or(() -> {
                throw unregistered();
            });
        }
        return notice;
    }

    private YonderException unregistered() {
        return new YonderException(ErrorCode.CLOSED, label() + " has been unregistered");
    }

    @Override
    public Binding onGet(long tag, Get function) {
        return bind(() -> functions.bind(checked(tag), function));
    }

    @Override
    public Binding onAnyGet(Get function) {
        return bind(() -> functions.bind(FunctionTable.ANY_TAG, function));
    }

    @Override
    public Binding onPut(long tag, Put function) {
        return bind(() -> functions.bind(checked(tag), function));
    }

    @Override
    public Binding onAnyPut(Put function) {
        return bind(() -> functions.bind(FunctionTable.ANY_TAG, function));
    }

    private long checked(long tag) {
        HandleName.checkTag(tag);
        if (tag == Handle.NO_TAG && !name.targetsFunctions()) {
            throw Segments.invalid("the " + (file != null ? "file" : "memory") + " of " + label()
                    + " serves its requests without a tag");
        }
        return tag;
    }

    private Binding bind(Supplier<Runnable> binder) {
        if (closed.get()) {
            throw unregistered();
        }
        Runnable unbind = binder.get();
        return () -> {
            if (!closed.get()) {
                // This rank's earlier requests must arrive while the function is still bound.
                awaitOwnRequests();
            }
            unbind.run();
        };
    }

    @Override
    public void close() {
        try {
            stopServing();
        } finally {
            freeMemory();
        }
    }

    /** The lease frees the memory later, since its other functions may still use it. */
    @Override
    public void stopServing() {
        CallQueues calls = queues;
        if (closed.compareAndSet(false, true)) {
            unregister(true);
        } else if (closeResult.hasEnded() || (calls != null && calls.isCalledByFunction())) {
            // The first close may be waiting for this function.
            return;
        }
        boolean _ = closeResult.join();
    }

    @Override
    public void abandon() {
        if (closed.compareAndSet(false, true)) {
            unregister(false);
        } else if (!closeResult.hasEnded()) {
            refuseRequests();
            stopQueues();
        }
        freeMemory();
    }

    private void freeMemory() {
        if (allocation != null && closeResult.hasEnded()) {
            allocation.close();
            lease.disown(allocation);
        }
    }

    private void refuseRequests() {
        lease.progress().run(() -> {
            mesh.closePort(name.id());
            portClosed = true;
        });
        mesh.memory().withdraw(name.id());
    }

    private void stopQueues() {
        Optional.ofNullable(file).ifPresent(ServedFile::stop);
        Optional.ofNullable(queues).ifPresent(CallQueues::stop);
    }

    /** Waits until this rank's own requests have left the ring. */
    private void awaitOwnRequests() {
        mesh.target(mesh.members().self()).flush();
    }

    private void unregister(boolean finishRequests) {
        try {
            awaitOwnRequests();
            refuseRequests();
            try {
                if (finishRequests) {
                    Optional.ofNullable(file)
                            .ifPresent(served -> served.finish(
                                    lease.progress(), lease.settings().grace()));
                    Optional.ofNullable(queues)
                            .ifPresent(calls -> calls.finish(lease.settings().grace()));
                }
            } finally {
                stopQueues();
            }
            Optional.ofNullable(queues).flatMap(CallQueues::takeLosses).ifPresent(closeResult::fail);
        } finally {
            functions.clear();
            lease.disown(this);
            closeResult.complete(true);
        }
    }

    @Override
    public String toString() {
        return "the registration of " + label();
    }
}
