package dev.yonder.core.tls;

import dev.yonder.control.Tls;
import dev.yonder.spi.transport.Link;
import java.io.ByteArrayOutputStream;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/**
 * One end of TLS's own handshake. It does no I/O. Its steps take milliseconds, and a JVM's first takes far longer, so they run
 * on other threads than the holder of the progress lock. The caller makes no call while a step runs.
 */
public final class TlsHandshake {
    /** Far more than either end sends. */
    private static final int MAX_INPUT_BYTES = 64 << 10;

    private static final ThreadPoolExecutor THREADS = newThreads();

    private final boolean dialler;
    private @Nullable SSLEngine engine;
    private ByteBuffer input = ByteBuffer.allocate(0);
    private int inputBytes;
    private boolean done;

    public TlsHandshake(boolean dialler) {
        this.dialler = dialler;
    }

    private static ThreadPoolExecutor newThreads() {
        int count = Runtime.getRuntime().availableProcessors();
        ThreadPoolExecutor threads = new ThreadPoolExecutor(
                count,
                count,
                1,
                TimeUnit.SECONDS,
                new LinkedBlockingQueue<>(),
                Thread.ofPlatform().daemon().name("yonder-tls").factory());
        threads.allowCoreThreadTimeOut(true);
        return threads;
    }

    /** Starts a step with the bytes that have come, of which the dialler's first has none. The result is the bytes to send. */
    public CompletableFuture<byte[]> start(byte[] received) {
        return CompletableFuture.supplyAsync(
                () -> {
                    try {
                        return step(received);
                    } catch (SSLException e) {
                        throw new UncheckedIOException(e);
                    }
                },
                THREADS);
    }

    /** Runs a step on the calling thread. */
    byte[] step(byte[] received) throws SSLException {
        inputBytes += received.length;
        if (inputBytes > MAX_INPUT_BYTES) {
            throw new SSLException("a handshake of more than " + MAX_INPUT_BYTES + " bytes");
        }
        input = ByteBuffer.allocate(input.remaining() + received.length)
                .put(input)
                .put(received)
                .flip();
        if (engine == null) {

            CipherWarmUp.warnIfSlow();
            engine = Tls.newEngine(dialler);
            engine.beginHandshake();
        }
        ByteArrayOutputStream output = new ByteArrayOutputStream();
        ByteBuffer record = ByteBuffer.allocate(engine.getSession().getPacketBufferSize());
        while (!done) {
            SSLEngineResult.Status status = SSLEngineResult.Status.OK;
            switch (engine.getHandshakeStatus()) {
                case NEED_TASK -> engine.getDelegatedTask().run();
                case NEED_WRAP -> {
                    status = engine.wrap(ByteBuffer.allocate(0), record.clear()).getStatus();
                    output.write(record.array(), 0, record.position());
                }
                case NEED_UNWRAP, NEED_UNWRAP_AGAIN ->
                    status = engine.unwrap(input, record.clear()).getStatus();
                case FINISHED, NOT_HANDSHAKING -> done = true;
            }
            if (status == SSLEngineResult.Status.BUFFER_UNDERFLOW) {
                break;
            } else if (status != SSLEngineResult.Status.OK) {
                throw new SSLException("the handshake ended with " + status);
            }
        }
        return output.toByteArray();
    }

    public boolean isDone() {
        return done;
    }

    /** Once it is done: returns what ties a proof of the key to this session. */
    public byte[] channelBinding() throws SSLException {
        return Tls.channelBinding(Objects.requireNonNull(engine).getSession());
    }

    /**
     * Once it is done: returns the encrypted link.
     *
     * @param unsent what the plain link has still to take of the handshake
     * @param scratch {@link TlsLink#SCRATCH_BYTES} of native memory, which the link uses only during its calls
     */
    public TlsLink finish(Link plain, ByteBuffer unsent, MemorySegment scratch) {
        return new TlsLink(Objects.requireNonNull(engine), plain, input, unsent, scratch);
    }
}
