package dev.yonder.benchmarks.rma;

import java.io.EOFException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * A workload's bytes over a raw TCP connection between two threads. Each step sends them in as few writes as 1 MiB each
 * allows, and waits for an answer of 8 bytes that echoes the step's number.
 */
final class SocketFloor extends Loop implements Trial {
    private static final int MOST_IN_A_WRITE = 1 << 20;
    /** In place of a step's number, it ends the round. */
    private static final long END = -1;

    private final SocketChannel origin;
    private final SocketChannel target;
    private final ByteBuffer source;
    private final ByteBuffer answer = ByteBuffer.allocateDirect(Long.BYTES);
    /** The echoing thread's, as is the next. */
    private final ByteBuffer destination;

    private final ByteBuffer echo = ByteBuffer.allocateDirect(Long.BYTES);
    private CompletableFuture<Void> echoing = CompletableFuture.completedFuture(null);

    SocketFloor(Workload workload, boolean blocking) {
        int stepBytes = workload.bytes() * workload.operationsPerStep();
        source = ByteBuffer.allocateDirect(Math.min(stepBytes, MOST_IN_A_WRITE));
        destination = ByteBuffer.allocateDirect(stepBytes);
        for (int at = 0; at < source.capacity(); at += Long.BYTES) {
            source.putLong(at, at);
        }
        try (ServerSocketChannel server = ServerSocketChannel.open()) {
            server.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
            origin = SocketChannel.open(server.getLocalAddress());
            target = server.accept();
            for (SocketChannel end : List.of(origin, target)) {
                end.setOption(StandardSocketOptions.TCP_NODELAY, true).configureBlocking(blocking);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public List<Loop> loops() {
        return List.of(this);
    }

    @Override
    public void beginRound() {
        echoing = CompletableFuture.runAsync(this::echoUntilEnd, Thread.ofPlatform()::start);
    }

    @Override
    public void endRound(long nanos) {
        run(END, END + 1);
        echoing.join();
    }

    @Override
    public Pattern pattern() {
        return this::run;
    }

    private void run(long first, long end) {
        for (long step = first; step < end; step++) {
            source.clear().putLong(0, step);
            for (int sent = 0; sent < destination.capacity(); sent += source.capacity()) {
                write(origin, source);
            }
            read(origin, answer);
            Workload.require(answer.getLong(0), step);
        }
    }

    private void echoUntilEnd() {
        while (echoOne() != END) {
            // One step a call, so that the JIT compiles a whole method.
        }
    }

    private long echoOne() {
        read(target, destination);
        long step = destination.getLong(0);
        write(target, echo.putLong(0, step));
        return step;
    }

    private static void write(SocketChannel channel, ByteBuffer bytes) {
        try {
            for (bytes.clear(); bytes.hasRemaining(); ) {
                if (channel.write(bytes) == 0) {
                    Thread.yield();
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** A polling end yields now and then, in case the other is on its core. */
    private static void read(SocketChannel channel, ByteBuffer bytes) {
        try {
            bytes.clear();
            for (int tries = 1; bytes.hasRemaining(); tries++) {
                int count = channel.read(bytes);
                if (count < 0) {
                    throw new EOFException();
                } else if (count == 0 && tries % 64 == 0) {
                    Thread.yield();
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void check() {
        for (int at = 0; at < destination.capacity(); at += Long.BYTES) {
            Workload.require(destination.getLong(at), source.getLong(at & (source.capacity() - 1)));
        }
    }

    @Override
    public String finish() {
        try (origin;
                target) {
            check();
            return "";
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
