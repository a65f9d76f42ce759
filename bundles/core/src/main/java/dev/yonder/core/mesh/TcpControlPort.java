package dev.yonder.core.mesh;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.control.ControlChannel;
import dev.yonder.control.ControlListener;
import dev.yonder.control.JobKey;
import dev.yonder.control.management.ControlCommand;
import dev.yonder.core.Mesh;
import dev.yonder.core.link.ControlPort;
import dev.yonder.core.link.Listening;
import dev.yonder.core.link.StatusReply;
import dev.yonder.core.link.StatusReply.Status;
import dev.yonder.core.link.StatusRequest;
import dev.yonder.core.member.Ballot;
import dev.yonder.core.member.Member;
import dev.yonder.core.member.PeerAddress;
import dev.yonder.core.neighbour.NeighbourRequest;
import dev.yonder.core.neighbour.Neighbours;
import dev.yonder.linux.UnixSockets;
import dev.yonder.settings.Encryption;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Function;

/** A mesh's control port. It serves status requests and the member's other commands, each connection on a thread of its own. */
final class TcpControlPort implements ControlPort {
    private static final long MAX_REFUSAL_NS = 2_000_000_000;

    /** Past this many requests, those to outsiders get virtual threads, since thousands may fall silent together. */
    private static final int PLATFORM_THREADS = 64;

    private final AtomicInteger asking = new AtomicInteger();
    private final JobKey key;
    private final Encryption encryption;
    private final Neighbours neighbours;
    private final boolean hasSocketDir;
    private final Member own;
    private final Function<String, Optional<ControlCommand>> commands;
    private volatile Function<StatusRequest, StatusReply> responder = _ -> new StatusReply(Status.UNKNOWN);
    private final ControlListener listener;
    private volatile boolean closed;

    TcpControlPort(
            InetAddress address,
            JobKey key,
            Settings settings,
            Neighbours neighbours,
            Function<String, Optional<ControlCommand>> commands)
            throws IOException {
        this.key = key;
        this.encryption = settings.encryption();
        this.commands = commands;
        this.neighbours = neighbours;
        hasSocketDir = settings.socketDir().isPresent();
        listener = listen(address, settings);
        try {
            own = Member.create(listener.address());
        } catch (IOException e) {
            listener.close();
            throw e;
        }
        neighbours.serve(NeighbourRequest.Kind.STATUS, this::serveNeighbour);
    }

    private ControlListener listen(InetAddress address, Settings settings) throws IOException {
        try {
            return Listening.onFirstFree(
                    settings,
                    port -> new ControlListener(
                            new InetSocketAddress(address, port),
                            key,
                            encryption,
                            settings.timeout(),
                            this::serveConnection));
        } catch (IOException e) {
            throw new IOException("cannot listen on " + address.getHostAddress() + ": " + e.getMessage(), e);
        }
    }

    /** Returns the new member that listens here. */
    Member member() {
        return own;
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

    private void serveNeighbour(NeighbourRequest request, Neighbours.Answer answer) {
        try {
            List<String> reply =
                    responder.apply(StatusRequest.decode(split(request.text()))).encode();
            answer.send(String.join("\0", reply).getBytes(UTF_8), UnixSockets.NONE);
        } catch (ProtocolException _) {
            answer.refuse();
        }
    }

    private static List<String> split(String words) {
        return List.of(words.split("\0", -1));
    }

    @Override
    public void ask(Mesh.Location peer, StatusRequest request, long timeoutNs, Consumer<StatusReply> onReply) {
        boolean crowded = asking.incrementAndGet() > PLATFORM_THREADS && request.isFromOutsider();
        Thread.Builder builder =
                crowded ? Thread.ofVirtual() : Thread.ofPlatform().daemon();
        builder.name("yonder-status").start(() -> {
            try {
                onReply.accept(exchange(peer, request, timeoutNs));
            } catch (LinkageError e) {
                // A bundle that has stopped can load no class, and needs no reply.
                if (!closed) {
                    throw e;
                }
            } finally {
                asking.decrementAndGet();
            }
        });
    }

    /** An outsider in another network namespace of this host is asked through {@code core.socketDir} first. */
    private StatusReply exchange(Mesh.Location peer, StatusRequest request, long timeoutNs) {
        Mesh.Location here = own.location();
        if (request.isFromOutsider() && hasSocketDir && peer.boot() == here.boot() && !peer.sharesNetwork(here)) {
            try {
                NeighbourRequest asked =
                        new NeighbourRequest(NeighbourRequest.Kind.STATUS, 0, String.join("\0", request.encode()));
                return StatusReply.decode(
                        split(new String(neighbours.ask(peer.id(), asked, timeoutNs / 2).bytes, UTF_8)));
            } catch (ConnectException _) {
                // It has ended, or it does not share the folder.
                if (!peer.isDialableFrom(here) && request.knownSession() != 0) {
                    return new StatusReply(Status.REFUSED);
                }
            } catch (IOException e) {
                return failed(e);
            }
        }
        return request.isFromOutsider() && !peer.isDialableFrom(here)
                ? new StatusReply(Status.UNREACHABLE)
                : exchange(peer.control(), request, timeoutNs);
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
        } catch (IOException e) {
            return failed(e);
        }
    }

    private static StatusReply failed(IOException cause) {
        return cause instanceof ProtocolException
                ? new StatusReply(Status.STRANGER, PeerAddress.EMPTY, String.valueOf(cause.getMessage()), Ballot.EMPTY)
                : new StatusReply(canOpenSockets() ? Status.UNKNOWN : Status.CANNOT_ASK);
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
