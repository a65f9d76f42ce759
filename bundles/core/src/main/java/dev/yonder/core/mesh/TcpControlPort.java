package dev.yonder.core.mesh;

import dev.yonder.control.ControlChannel;
import dev.yonder.control.ControlListener;
import dev.yonder.control.JobKey;
import dev.yonder.control.management.ControlCommand;
import dev.yonder.core.link.ControlPort;
import dev.yonder.core.link.StatusReply;
import dev.yonder.core.link.StatusReply.Status;
import dev.yonder.core.link.StatusRequest;
import dev.yonder.settings.Encryption;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;

/** A mesh's control port. It serves status requests and the member's other commands, each connection on a thread of its own. */
final class TcpControlPort implements ControlPort {
    private static final long MAX_REFUSAL_NS = 2_000_000_000;

    private final JobKey key;
    private final Encryption encryption;
    private final Function<String, Optional<ControlCommand>> commands;
    private volatile Function<StatusRequest, StatusReply> responder = _ -> new StatusReply(Status.UNKNOWN);
    private final ControlListener listener;
    private volatile boolean closed;

    TcpControlPort(
            InetAddress address, JobKey key, Settings settings, Function<String, Optional<ControlCommand>> commands)
            throws IOException {
        this.key = key;
        this.encryption = settings.encryption();
        this.commands = commands;
        try {
            listener = new ControlListener(
                    new InetSocketAddress(address, 0), key, encryption, settings.timeout(), this::serveConnection);
        } catch (IOException e) {
            throw new IOException("cannot listen on " + address.getHostAddress() + ": " + e.getMessage(), e);
        }
    }

    InetSocketAddress address() {
        return listener.address();
    }

    @Override
    public void serve(Function<StatusRequest, StatusReply> newResponder) {
        responder = newResponder;
    }

    private void serveConnection(ControlChannel channel) throws IOException {
        while (true) {
            List<String> request = channel.receive();
            String name = request.isEmpty() ? "" : request.getFirst();
            try {
                if (name.equals(StatusRequest.COMMAND)) {
                    channel.answer(
                            responder.apply(StatusRequest.decode(request)).encode());
                } else {
                    commands.apply(name)
                            .orElseThrow(() -> new IOException("it has no command '" + name + "' now"))
                            .run(request.stream().skip(1).toList(), channel);
                }
            } catch (IOException | RuntimeException e) {
                channel.refuse(Objects.requireNonNullElse(e.getMessage(), e.toString()));
            }
        }
    }

    @Override
    public void ask(InetSocketAddress peer, StatusRequest request, long timeoutNs, Consumer<StatusReply> onReply) {
        Thread.ofPlatform().daemon().name("yonder-status").start(() -> {
            try {
                onReply.accept(exchange(peer, request, timeoutNs));
            } catch (LinkageError e) {
                // A bundle that has stopped can load no class, and needs no reply.
                if (!closed) {
                    throw e;
                }
            }
        });
    }

    private StatusReply exchange(InetSocketAddress peer, StatusRequest request, long timeoutNs) {
        try {
            Optional<ControlChannel> connected = ControlDialler.dial(
                    () -> ControlChannel.connect(peer, key, encryption, Duration.ofNanos(timeoutNs / 2)),
                    Math.min(timeoutNs / 4, MAX_REFUSAL_NS));
            if (connected.isEmpty()) {
                return new StatusReply(Status.REFUSED);
            }
            try (ControlChannel channel = connected.get()) {
                return StatusReply.decode(channel.ask(request.encode()));
            }
        } catch (IOException _) {
            return new StatusReply(canOpenSockets() ? Status.UNKNOWN : Status.CANNOT_ASK);
        }
    }

    private static boolean canOpenSockets() {
        try (var _ = SocketChannel.open()) {
            return true;
        } catch (IOException _) {
            return false;
        }
    }

    @Override
    public void close() {
        closed = true;
        listener.close();
    }
}
