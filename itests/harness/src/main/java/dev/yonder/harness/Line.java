package dev.yonder.harness;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;

/** The connection between a test and one of its ranks: a Unix socket in the test's private folder, apart from Yonder. */
final class Line implements Closeable {
    private final SocketChannel channel;

    /** A rank's first message. */
    record Hello(int rank, String process) implements Serializable {}

    record Order(long id, Step.Query<?> query) implements Serializable {}

    /** The value of an order or, if it failed, its stack trace. */
    record Answer(long id, boolean failed, Serializable value) implements Serializable {}

    Line(SocketChannel channel) {
        this.channel = channel;
    }

    /** Any thread. */
    synchronized void send(Serializable message) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
            out.writeObject(message);
        }
        ByteBuffer frame = ByteBuffer.allocate(Integer.BYTES + bytes.size())
                .putInt(bytes.size())
                .put(bytes.toByteArray())
                .flip();
        while (frame.hasRemaining()) {
            channel.write(frame);
        }
    }

    /** One thread. */
    <T> T receive(Class<T> type) throws IOException {
        byte[] bytes = read(read(Integer.BYTES).getInt(0)).array();
        try (ObjectInputStream in = new ObjectInputStream(new ByteArrayInputStream(bytes))) {
            return type.cast(in.readObject());
        } catch (ClassNotFoundException e) {
            throw new IllegalStateException("the test and its rank have different class paths", e);
        }
    }

    private ByteBuffer read(int length) throws IOException {
        ByteBuffer buffer = ByteBuffer.allocate(length);
        while (buffer.hasRemaining()) {
            if (channel.read(buffer) < 0) {
                throw new EOFException();
            }
        }
        return buffer;
    }

    @Override
    public void close() throws IOException {
        channel.close();
    }
}
