package dev.yonder.core.neighbour;

import dev.yonder.control.Handshake;
import dev.yonder.control.JobKey;
import dev.yonder.core.progress.SpinWait;
import dev.yonder.linux.Doorbell;
import dev.yonder.linux.Scheduling;
import dev.yonder.linux.SocketSet;
import dev.yonder.linux.UnixSockets;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.SequencedSet;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Answers at a member's Unix socket, on a thread of its own, so that a neighbour waits neither for the program nor for a progress
 * cycle. A caller must be of the same user, and prove the key. It may then send one request after another.
 */
final class NeighbourServer implements AutoCloseable {
    /** Past this many connections that have not proved the key, the oldest is dropped. */
    private static final int MAX_UNPROVED = 256;

    private static final long SLICE_NS = 100_000;
    private static final long PAUSE_NS = 10_000_000;

    private final JobKey key;
    private final BiConsumer<NeighbourRequest, Neighbours.Answer> handler;
    private final SocketSet set;
    private final Doorbell stop;
    private final Thread thread;

    // Guarded by this, since answers come from any thread.
    private final Packets packets;
    private final Map<Integer, Caller> callers = new HashMap<>();
    private final SequencedSet<Caller> unproved = new LinkedHashSet<>();

    private volatile boolean closed;

    private final class Caller implements Neighbours.Answer {
        final int socket;
        final Handshake handshake = new Handshake(key, false, false);
        boolean greeted;

        Caller(int socket) {
            this.socket = socket;
        }

        @Override
        public void send(byte[] bytes, int descriptor) {
            answer(
                    this,
                    ByteBuffer.allocate(1 + bytes.length)
                            .put((byte) 1)
                            .put(bytes)
                            .array(),
                    descriptor);
        }

        @Override
        public void refuse() {
            answer(this, new byte[1], UnixSockets.NONE);
        }
    }

    NeighbourServer(UUID id, JobKey key, @Nullable Path folder, BiConsumer<NeighbourRequest, Neighbours.Answer> handler)
            throws IOException {
        this.key = key;
        this.handler = handler;
        packets = new Packets(folder);
        set = packets.sockets.listen(id);
        try {
            packets.sockets.sweep();
            stop = new Doorbell();
            set.watch(stop.descriptor());
        } catch (IOException e) {
            set.close();
            throw e;
        }
        thread = Thread.ofPlatform().daemon().name("yonder-neighbours").unstarted(this::run);
    }

    void start() {
        thread.start();
    }

    private void run() {
        Scheduling.shortenSlice(SLICE_NS);
        while (!closed) {
            for (int i = set.epoll.await(-1) - 1; i >= 0; i--) {
                int socket = set.epoll.ready(i);
                if (set.checkListener(socket)) {
                    acceptAll();
                } else {
                    serve(socket);
                }
            }
        }
    }

    private void acceptAll() {
        try {
            while (acceptOne()) {
                // Until none waits.
            }
        } catch (IOException _) {
            // Out of descriptors for now.
            LockSupport.parkNanos(PAUSE_NS);
        }
    }

    private synchronized boolean acceptOne() throws IOException {
        int socket = set.accept();
        if (socket < 0) {
            return false;
        }
        Caller caller = new Caller(socket);
        callers.put(socket, caller);
        unproved.add(caller);
        if (unproved.size() > MAX_UNPROVED) {
            drop(unproved.getFirst());
        }
        try {
            packets.sockets.requireSameUser(socket);
            packets.send(socket, caller.handshake.greeting(), UnixSockets.NONE);
        } catch (IOException _) {
            drop(caller);
        }
        return true;
    }

    /** The handler runs without the monitor, since it may wait for a thread that is answering. */
    private void serve(int socket) {
        Caller caller;
        NeighbourRequest request;
        synchronized (this) {
            caller = callers.get(socket);
            request = caller == null ? null : read(caller);
        }
        if (caller != null && request != null) {
            try {
                handler.accept(request, caller);
            } catch (RuntimeException | OutOfMemoryError _) {
                caller.refuse();
            }
        }
    }

    /** Takes a caller's next packet, and returns it if it is a request. */
    private @Nullable NeighbourRequest read(Caller caller) {
        try {
            byte[] packet = packets.receiveBytes(caller.socket);
            if (packet != null && !unproved.contains(caller)) {
                return NeighbourRequest.decode(packet);
            } else if (packet != null) {
                prove(caller, packet);
            }
        } catch (IOException _) {
            drop(caller);
        }
        return null;
    }

    private void prove(Caller caller, byte[] packet) throws IOException {
        if (!caller.greeted) {
            caller.greeted = true;
            boolean _ = caller.handshake.takeGreeting(Arrays.copyOf(packet, Handshake.GREETING_BYTES));
            return;
        }
        try {
            caller.handshake.checkProof(packet);
        } catch (ProtocolException e) {
            packets.send(caller.socket, Handshake.refusal(), UnixSockets.NONE);
            // Its request is read first, or the close would discard the refusal.
            byte[] _ = packets.receiveBytes(caller.socket);
            throw e;
        }
        unproved.remove(caller);
        packets.send(caller.socket, caller.handshake.proof(), UnixSockets.NONE);
    }

    private synchronized void answer(Caller caller, byte[] packet, int descriptor) {
        try {
            if (caller.equals(callers.get(caller.socket))) {
                packets.send(caller.socket, packet, descriptor);
            }
        } catch (IOException _) {
            drop(caller);
        }
    }

    private void drop(Caller caller) {
        callers.remove(caller.socket);
        unproved.remove(caller);
        set.drop(caller.socket);
    }

    /** Without the progress lock. */
    @Override
    public void close() {
        closed = true;
        stop.ring();
        for (int pauses = 0; thread.isAlive(); pauses++) {
            SpinWait.pause(pauses);
        }
        synchronized (this) {
            List.copyOf(callers.values()).forEach(this::drop);
            set.close();
        }
        stop.close();
    }
}
