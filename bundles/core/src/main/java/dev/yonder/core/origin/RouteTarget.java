package dev.yonder.core.origin;

import dev.yonder.ErrorCode;
import dev.yonder.Peer;
import dev.yonder.YonderException;
import dev.yonder.core.Completion;
import dev.yonder.core.Fault;
import dev.yonder.core.Promise;
import dev.yonder.core.Region;
import dev.yonder.core.RemoteRegion;
import dev.yonder.core.Target;
import dev.yonder.core.neighbour.NeighbourRequest;
import dev.yonder.core.neighbour.Neighbours;
import dev.yonder.core.neighbour.Packet;
import dev.yonder.core.port.Ports;
import dev.yonder.core.ring.Operation;
import dev.yonder.core.ring.Route;
import dev.yonder.core.route.FollowUp;
import dev.yonder.core.route.PeerRoute;
import dev.yonder.core.route.Routes;
import java.io.IOException;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The one implementation of a target. */
public final class RouteTarget implements Target, Operation.Reporter {
    final Routes routes;
    final PeerRoute route;
    private final ErrorCode whenWithdrawn;
    private final @Nullable LossListener listener;
    private final int lostSessions;
    /** The first failure that no completion or listener took.  */
    private volatile @Nullable Fault lost;

    public RouteTarget(PeerRoute route) {
        this(route, ErrorCode.NOT_FOUND, null);
    }

    private RouteTarget(PeerRoute route, ErrorCode whenWithdrawn, @Nullable LossListener listener) {
        this.routes = route.routes;
        this.route = route;
        this.whenWithdrawn = whenWithdrawn;
        this.listener = listener;
        lostSessions = route.lostSessions();
    }

    @Override
    public int serial() {
        return route.entry.serial();
    }

    @Override
    public Peer peer() {
        return new MeshPeer(routes, route.entry.location());
    }

    @Override
    public boolean hasFailed() {
        return route.entry.isOutsider() ? route.lostSessions() != lostSessions : routes.peers.hasFailed(serial());
    }

    @Override
    public Target reportingTo(LossListener losses, ErrorCode codeWhenWithdrawn) {
        return new RouteTarget(route, codeWhenWithdrawn, losses);
    }

    @Override
    public RemoteRegion region(RemoteRegion.Description description, Supplier<@Nullable Region> mapper) {
        return new RoutedRegion(this, description, mapper);
    }

    @Override
    public RemoteRegion.Open openRegion(RemoteRegion.Description description, boolean mappable) {
        return new OpenRegion(this, description, mappable);
    }

    @Override
    public Optional<Descriptor> fetchDescriptor(long id) {
        try {
            if (route.hasLane()) {
                Packet answer = routes.memory.neighbours.ask(
                        route.id(), new NeighbourRequest(NeighbourRequest.Kind.OPEN, id), Neighbours.BRIEF_NS);
                route.onUse();
                return Optional.of(new Descriptor(
                        answer.descriptor, ByteBuffer.wrap(answer.bytes).getLong()));
            }
        } catch (IOException _) {
            // A message then brings the data or the reason.
        }
        return Optional.empty();
    }

    @Override
    public void reportFailure(Operation.Kind kind, Fault failure, Thread issuer, @Nullable Completion completion) {
        Fault fault = explain(kind, failure);
        routes.peers.reported.add(fault);
        if (listener != null) {
            Runnable onSeen = listener.onLoss(fault, issuer);
            if (completion != null) {
                completion.fail(fault, onSeen);
            }
        } else if (completion != null) {
            completion.fail(fault);
        } else if (lost == null) {
            lost = fault;
        }
    }

    Fault explain(Operation.Kind kind, Fault failure) {
        return failure.code() == ErrorCode.NOT_FOUND ? explainWithdrawal(failure, kind) : failure;
    }

    private Fault explainWithdrawal(Fault notFound, Operation.Kind kind) {
        Fault fault = kind == Operation.Kind.MESSAGE
                ? notFound
                : route.entry.fault(whenWithdrawn, route.entry.name() + " does not expose that memory any more");
        return listener == null ? fault : listener.explainWithdrawal(fault);
    }

    @Override
    public @Nullable Fault refusal() {
        return route.refusal;
    }

    @Override
    public void checkReachable() {
        Fault refusal = route.refusal;
        if (refusal != null) {
            throw routes.peers.reported.report(refusal);
        }
    }

    @Override
    public boolean isIdle() {
        return route.isIdle();
    }

    @Override
    public boolean isDirect() {
        return route.openLane() != null;
    }

    @Override
    public void flush() {
        if (!route.isIdle()) {
            route.awaitAll(PeerRoute.Stage.COMPLETED);
        }
        VarHandle.fullFence();
        checkLosses();
    }

    @Override
    public void flushLocal() {
        if (!route.isIdle()) {
            route.awaitAll(PeerRoute.Stage.RELEASED);
        }
        checkLosses();
    }

    private void checkLosses() {
        Fault fault = lost;
        if (fault != null) {
            throw fault.exception();
        }
    }

    @Override
    public String transport() {
        while (true) {
            checkReachable();
            String name = route.transport;
            if (name != null) {
                return name;
            } else if (route.entry.isOutsider()) {
                openSession();
            } else {
                routes.engine.await(() -> route.transport != null || route.refusal != null);
            }
        }
    }

    /** Sends a message that no port takes, and throws unless it arrives. */
    private void openSession() {
        try {
            call(Ports.NONE, Ports.NO_BODY).join();
        } catch (YonderException e) {
            if (e.code() != ErrorCode.NOT_FOUND) {
                throw e;
            }
        }
    }

    /** Takes a credit of the route and a slot of the ring, which the caller must publish. */
    long claim() {
        checkReachable();
        return routes.ring.claim(route);
    }

    @Override
    public void send(long port, long tag, byte[] body, @Nullable Completion completion) {
        checkSize(body);
        long sequence = claim();
        try {
            Operation operation = routes.ring.at(sequence);
            operation.prepare(Operation.Kind.MESSAGE, this, null, completion);
            operation.setBuffers(null, null, null);
            operation.id = port;
            operation.operand = tag;
            operation.length = body.length;
            operation.payload = body;
        } finally {
            routes.ring.publish(sequence);
        }
        routes.engine.progress();
    }

    @Override
    public Completion thenSend(long port, byte[] body, Completion completion) {
        if (route.receipts.open() >= Route.CREDITS && !routes.engine.holdsLock()) {
            routes.engine.await(() -> route.receipts.open() < Route.CREDITS);
        }
        return new FollowUp(route, port, body, completion);
    }

    @Override
    public void sendUnordered(long port, long tag, byte[] body) {
        checkSize(body);
        routes.engine.run(() -> route.sendUnordered(port, tag, body));
    }

    @Override
    public Promise<byte[]> call(long port, byte[] body) {
        Promise<byte[]> reply = new Promise<>(routes.engine);
        long tag = routes.ports.beginCall(route, reply);
        Completion completion = new Completion() {
            @Override
            public void succeed(long result) {}

            @Override
            public void fail(Fault fault) {
                routes.ports.endCall(tag, pending -> pending.fail(fault));
            }
        };
        try {
            send(port, tag, body, completion);
        } catch (YonderException e) {
            completion.fail(Fault.of(e));
        }
        return reply;
    }

    @Override
    public void reply(long tag, byte[] body) {
        try {
            sendUnordered(Ports.REPLY, tag, body);
        } catch (OutOfMemoryError e) {
            refuse(tag, routes.noMemory("send an answer", body.length, e));
        }
    }

    @Override
    public void replyInOrder(long tag, byte[] body, Completion completion) {
        send(Ports.REPLY, tag, body, completion);
    }

    @Override
    public void refuse(long tag, Fault fault) {
        sendUnordered(Ports.REFUSAL, tag, fault.encode());
    }

    private static void checkSize(byte[] body) {
        if (body.length > MAX_MESSAGE_BYTES) {
            throw new YonderException(
                    ErrorCode.LIMIT_EXCEEDED,
                    "a message of " + body.length + " bytes is past the limit of " + MAX_MESSAGE_BYTES);
        }
    }
}
