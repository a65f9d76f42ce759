package dev.yonder.core.neighbour;

import dev.yonder.control.JobKey;
import dev.yonder.core.Mesh;
import dev.yonder.core.Progress;
import java.io.IOException;
import java.net.ProtocolException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** A mesh's Unix socket, and its requests to those of its neighbours. Thread-safe. */
public final class Neighbours implements Progress.Task, AutoCloseable {
    /** How long a caller waits for a neighbour before it goes on without the answer. */
    public static final long BRIEF_NS = 1_000_000_000;

    /** Connections that are kept for the next request, for a second or two. */
    private static final int IDLE_CONNECTIONS = 64;

    private static final long IDLE_NS = 1_000_000_000;
    private static final long CHECK_NS = 50_000_000;
    private static final int REDIALS = 8;
    private static final long REDIAL_PAUSE_NS = 10_000_000;

    private final JobKey key;
    private final @Nullable Path folder;
    private final Map<NeighbourRequest.Kind, BiConsumer<NeighbourRequest, Answer>> handlers = new ConcurrentHashMap<>();

    // Guarded by this.
    private @Nullable NeighbourServer server;
    private Map<UUID, NeighbourConnection> idle = new HashMap<>();
    private Map<UUID, NeighbourConnection> idleLonger = new HashMap<>();
    private long sinceSweepNs;

    private volatile boolean closed;

    /** The way to answer one request. One of its methods is called, once and on any thread. */
    public interface Answer extends Mesh.Handover {
        void send(byte[] bytes, int descriptor);

        @Override
        default void give(int descriptor, long stamp) {
            send(ByteBuffer.allocate(Long.BYTES).putLong(stamp).array(), descriptor);
        }
    }

    /** Makes something of a descriptor, which it takes over even if it throws. */
    public interface Adopter<T> {
        T adopt(int descriptor) throws IOException;
    }

    public Neighbours(JobKey key, @Nullable Path folder) {
        this.key = key;
        this.folder = folder;
    }

    /** Starts to answer, under the member's id. */
    public synchronized void listen(UUID id) throws IOException {
        server = new NeighbourServer(
                id,
                key,
                folder,
                (request, answer) -> handlers.getOrDefault(request.kind(), (_, _) -> answer.refuse())
                        .accept(request, answer));
        server.start();
    }

    /** Sets what answers one kind of request. It runs on the socket's only thread, so it must not block. */
    public void serve(NeighbourRequest.Kind kind, BiConsumer<NeighbourRequest, Answer> handler) {
        handlers.put(kind, handler);
    }

    /**
     * Returns a neighbour's answer.
     *
     * @throws ConnectException if it does not listen
     * @throws IOException if it refuses, or does not answer in time
     */
    public Packet ask(UUID member, NeighbourRequest request, long timeoutNs) throws IOException {
        Call call = new Call(member, request);
        Packet answer = call.await(timeoutNs);
        return answer != null ? answer : call.awaitWhile(() -> false);
    }

    /** As {@link #ask}, but waits for as long as the answer is wanted. */
    public Packet ask(UUID member, NeighbourRequest request, BooleanSupplier wanted) throws IOException {
        return new Call(member, request).awaitWhile(wanted);
    }

    /**
     * Asks for a descriptor, and waits for the given time at most. If the neighbour is slower, a thread waits on for as long as the
     * answer is wanted.
     */
    public <T> CompletableFuture<T> fetch(
            UUID member, NeighbourRequest request, long waitNs, BooleanSupplier wanted, Adopter<T> adopter) {
        CompletableFuture<T> result = new CompletableFuture<>();
        try {
            Call call = new Call(member, request);
            Packet answer = call.await(waitNs);
            if (answer != null) {
                result.complete(adopter.adopt(answer.descriptor));
            } else {
                Thread.ofPlatform().daemon().name("yonder-descriptor").start(() -> {
                    try {
                        result.complete(adopter.adopt(call.awaitWhile(wanted).descriptor));
                    } catch (IOException | LinkageError e) {
                        // A bundle that has stopped can load no class.
                        result.completeExceptionally(e);
                    }
                });
            }
        } catch (IOException e) {
            result.completeExceptionally(e);
        }
        return result;
    }

    /** One request. Its connection is closed if it throws, and kept for the next once it is answered. */
    private final class Call {
        private final UUID member;
        private final NeighbourRequest request;
        private NeighbourConnection connection;
        private int redials;

        Call(UUID member, NeighbourRequest request) throws IOException {
            this.member = member;
            this.request = request;
            NeighbourConnection kept = takeIdle(member);
            connection = kept != null ? kept : new NeighbourConnection(member, key, folder);
            ask();
        }

        private void ask() throws IOException {
            try {
                connection.ask(request);
            } catch (IOException e) {
                redial(e);
            }
        }

        /** A crowded neighbour drops callers that have not yet proved the key. Any other failure is thrown. */
        private void redial(IOException cause) throws IOException {
            connection.close();
            if (connection.isProved() || cause instanceof ProtocolException || ++redials > REDIALS) {
                throw cause;
            }
            LockSupport.parkNanos(ThreadLocalRandom.current().nextLong(redials * REDIAL_PAUSE_NS));
            connection = new NeighbourConnection(member, key, folder);
            ask();
        }

        @Nullable
        Packet await(long timeoutNs) throws IOException {
            Packet packet;
            try {
                packet = connection.await(timeoutNs);
            } catch (IOException e) {
                redial(e);
                return await(timeoutNs);
            }
            if (packet == null) {
                return null;
            }
            keepIdle(member, connection);
            if (packet.bytes[0] == 0) {
                throw new IOException("its owner no longer has it");
            }
            return new Packet(Arrays.copyOfRange(packet.bytes, 1, packet.bytes.length), packet.descriptor);
        }

        Packet awaitWhile(BooleanSupplier wanted) throws IOException {
            while (!closed && wanted.getAsBoolean()) {
                Packet answer = await(CHECK_NS);
                if (answer != null) {
                    return answer;
                }
            }
            connection.close();
            throw new SocketTimeoutException("its owner did not answer");
        }
    }

    private synchronized @Nullable NeighbourConnection takeIdle(UUID member) {
        NeighbourConnection connection = idle.remove(member);
        return connection != null ? connection : idleLonger.remove(member);
    }

    private synchronized void keepIdle(UUID member, NeighbourConnection connection) {
        if (closed
                || idle.size() + idleLonger.size() >= IDLE_CONNECTIONS
                || idle.putIfAbsent(member, connection) != null) {
            connection.close();
        }
    }

    @Override
    public synchronized void tick(long elapsedNs) {
        sinceSweepNs += elapsedNs;
        if (sinceSweepNs >= IDLE_NS) {
            sweep();
        }
    }

    private void sweep() {
        sinceSweepNs = 0;
        idleLonger.values().forEach(NeighbourConnection::close);
        idleLonger = idle;
        idle = new HashMap<>();
    }

    /** Without the progress lock. */
    @Override
    public void close() {
        NeighbourServer running;
        synchronized (this) {
            closed = true;
            sweep();
            sweep();
            running = server;
            server = null;
        }
        if (running != null) {
            running.close();
        }
    }
}
