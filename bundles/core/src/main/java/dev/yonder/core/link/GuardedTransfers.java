package dev.yonder.core.link;

import dev.yonder.spi.transport.RdmaDevice.Registration;
import dev.yonder.spi.transport.TransferQueue;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Wraps a backend's transfer queue. Whatever that throws comes out of {@link #advance()} as an {@link IOException}. */
final class GuardedTransfers implements TransferQueue {
    private final TransferQueue queue;
    private long added;
    private long completed;
    private @Nullable String failure;

    GuardedTransfers(TransferQueue queue) {
        this.queue = queue;
    }

    @Override
    public long room() {
        try {
            return failure == null ? queue.room() : 0;
        } catch (RuntimeException | Error e) {
            failure = e.toString();
            return 0;
        }
    }

    @Override
    public void write(Registration local, long localAddress, long length, long key, long remoteAddress) {
        try {
            queue.write(local, localAddress, length, key, remoteAddress);
            added++;
        } catch (RuntimeException | Error e) {
            failure = e.toString();
        }
    }

    @Override
    public void read(Registration local, long localAddress, long length, long key, long remoteAddress) {
        try {
            queue.read(local, localAddress, length, key, remoteAddress);
            added++;
        } catch (RuntimeException | Error e) {
            failure = e.toString();
        }
    }

    @Override
    public void fetchAndAdd(Registration local, long localAddress, long key, long remoteAddress, long operand) {
        try {
            queue.fetchAndAdd(local, localAddress, key, remoteAddress, operand);
            added++;
        } catch (RuntimeException | Error e) {
            failure = e.toString();
        }
    }

    @Override
    public void compareAndSwap(
            Registration local, long localAddress, long key, long remoteAddress, long expected, long value) {
        try {
            queue.compareAndSwap(local, localAddress, key, remoteAddress, expected, value);
            added++;
        } catch (RuntimeException | Error e) {
            failure = e.toString();
        }
    }

    @Override
    public void advance() throws IOException {
        try {
            queue.advance();
        } catch (RuntimeException | Error e) {
            failure = e.toString();
        }
        if (failure != null) {
            throw new IOException(failure);
        }
    }

    @Override
    public long completed() {
        try {
            completed = Math.clamp(queue.completed(), completed, added);
        } catch (RuntimeException | Error e) {
            failure = e.toString();
        }
        return completed;
    }
}
