package org.example.unix;

import dev.yonder.spi.BackendContext;
import dev.yonder.spi.transport.Endpoint;
import dev.yonder.spi.transport.Link;
import dev.yonder.spi.transport.Transport;
import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import org.osgi.framework.BundleActivator;
import org.osgi.framework.BundleContext;

/** A transport over Unix sockets that knows the SPI alone. Its bundle's {@code Fault} header makes it misbehave. */
public final class UnixTransport implements BundleActivator, Transport {
    private String fault;

    @Override
    public void start(BundleContext context) {
        fault = String.valueOf(context.getBundle().getHeaders().get("Fault"));
        if (fault.equals("throws")) {
            throw new IllegalStateException("the activator broke");
        }
        if (!fault.equals("silent")) {
            context.registerService(Transport.class, this, null);
        }
    }

    @Override
    public void stop(BundleContext context) {}

    @Override
    public String name() {
        return "unix";
    }

    @Override
    public int priority() {
        return 200;
    }

    @Override
    public Optional<String> unavailableReason() {
        return fault.equals("unavailable") ? Optional.of("the device is missing") : Optional.empty();
    }

    @Override
    public Endpoint open(BackendContext context) throws IOException {
        if (fault.equals("open")) {
            throw new IOException("the socket is taken");
        }
        Path file = Path.of(UUID.randomUUID() + ".socket");
        ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
        server.bind(UnixDomainSocketAddress.of(file)).configureBlocking(false);
        return new Listener(server, file, fault.equals("links"), new AtomicInteger());
    }

    private record Listener(ServerSocketChannel server, Path file, boolean broken, AtomicInteger links) implements Endpoint {
        @Override
        public byte[] address() {
            return file.toString().getBytes(StandardCharsets.UTF_8);
        }

        @Override
        public Link connect(byte[] address) throws IOException {
            return link(SocketChannel.open(UnixDomainSocketAddress.of(new String(address, StandardCharsets.UTF_8))));
        }

        @Override
        public Link accept() throws IOException {
            SocketChannel channel = server.accept();
            return channel == null ? null : link(channel);
        }

        private Link link(SocketChannel channel) throws IOException {
            // The first two are the ends of its link to itself.
            if (broken && links.incrementAndGet() > 2) {
                channel.close();
                throw new IOException("the link broke");
            }
            channel.configureBlocking(false);
            return new Stream(channel);
        }

        @Override
        public void close() {
            try (server) {
                Files.delete(file);
            } catch (IOException e) {
                throw new java.io.UncheckedIOException(e);
            }
        }
    }

    private record Stream(SocketChannel channel) implements Link {
        @Override
        public long write(MemorySegment source, long offset, long length, boolean more) throws IOException {
            return channel.write(buffer(source, offset, length));
        }

        @Override
        public long read(MemorySegment destination, long offset, long length) throws IOException {
            int count = channel.read(buffer(destination, offset, length));
            if (count < 0) {
                throw new EOFException();
            }
            return count;
        }

        private static ByteBuffer buffer(MemorySegment segment, long offset, long length) {
            return segment.asSlice(offset, Math.min(length, 1 << 20)).asByteBuffer();
        }

        @Override
        public void close() {
            try {
                channel.close();
            } catch (IOException e) {
                throw new java.io.UncheckedIOException(e);
            }
        }
    }
}
