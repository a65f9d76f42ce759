package dev.yonder.transport.verbs;

import static dev.yonder.transport.verbs.Library.Function.IBV_CREATE_CQ;
import static dev.yonder.transport.verbs.Library.Function.IBV_CREATE_QP;
import static dev.yonder.transport.verbs.Library.Function.IBV_DESTROY_CQ;
import static dev.yonder.transport.verbs.Library.Function.IBV_DESTROY_QP;
import static dev.yonder.transport.verbs.Library.Function.IBV_MODIFY_QP;
import static dev.yonder.transport.verbs.Library.Function.IBV_WC_STATUS_STR;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.SocketTimeoutException;
import java.util.Arrays;
import java.util.concurrent.ThreadLocalRandom;

/** A reliable-connection queue pair, and the completion queue of both its directions. */
final class QueuePair {
    private static final int WANTED_INLINE_BYTES = 128;
    private static final int MAX_READS = 16;
    private static final int BATCH = 16;
    private static final int HOP_LIMIT = 64;

    private static final int RETRIES = 7;

    /** Credits rule out a receiver that is not ready. The value 7 would mean unlimited retries. */
    private static final int NOT_READY_RETRIES = 6;

    /** The code for 0.64 ms. */
    private static final int NOT_READY_TIMER = 12;

    final Hello hello;
    private final ProtectionDomain domain;
    private final Device device;
    private final CompletionChannel channel;
    private final int channelContext;
    private final MemorySegment scratch = Arena.ofAuto().allocate(Abi.SCRATCH_BYTES, Long.BYTES);
    private final MemorySegment completions = Arena.ofAuto().allocate(BATCH * Abi.COMPLETION.bytes(), Long.BYTES);
    private long completionQueue;
    private long pointer;
    int inlineBytes;
    private ArmedFor armedFor = ArmedFor.OFF;

    /** What the next event is raised for. */
    private enum ArmedFor {
        OFF,
        MESSAGES,
        ANY_COMPLETION
    }

    /** Makes one that takes receive requests, and that no peer can read or write through. */
    QueuePair(ProtectionDomain domain, CompletionChannel channel, int sends, int receives) throws IOException {
        this.domain = domain;
        this.device = domain.device;
        this.channel = channel;
        channelContext = channel.addListener(() -> armedFor = ArmedFor.OFF);
        try {
            completionQueue = device.library.create(
                    "make a completion queue on " + device.name,
                    IBV_CREATE_CQ,
                    device.context,
                    (long) sends + receives,
                    channelContext,
                    channel.pointer);
            create(sends, receives, WANTED_INLINE_BYTES);
            Abi.ATTR_PORT.set(attributes(Abi.IBV_QPS_INIT), domain.port.number);
            modify("set up", Abi.IBV_QP_PKEY_INDEX | Abi.IBV_QP_PORT | Abi.IBV_QP_ACCESS_FLAGS);
        } catch (IOException e) {
            close();
            throw e;
        }
        Port port = domain.port;
        hello = new Hello(
                Abi.QP_NUMBER.of(pointer),
                ThreadLocalRandom.current().nextInt(1 << 24),
                port.ethernet,
                port.lid,
                port.gid,
                port.mtu,
                Math.min(device.maxReads, MAX_READS));
    }

    /** A device does not say how much it can send inline, so less is asked for until it agrees. */
    private void create(int sends, int receives, int inline) throws IOException {
        scratch.fill((byte) 0);
        Abi.INIT_SEND_CQ.set(scratch, 0, completionQueue);
        Abi.INIT_RECV_CQ.set(scratch, 0, completionQueue);
        Abi.INIT_SENDS.set(scratch, 0, sends);
        Abi.INIT_RECEIVES.set(scratch, 0, receives);
        Abi.INIT_SEND_PIECES.set(scratch, 0, 1);
        Abi.INIT_RECEIVE_PIECES.set(scratch, 0, 1);
        Abi.INIT_INLINE_BYTES.set(scratch, 0, inline);
        Abi.INIT_TYPE.set(scratch, 0, Abi.IBV_QPT_RC);
        try {
            pointer = device.library.create(
                    "make a queue pair on " + device.name, IBV_CREATE_QP, domain.pointer, scratch.address());
            inlineBytes = inline;
        } catch (IOException e) {
            if (inline == 0) {
                throw e;
            }
            create(sends, receives, inline > 32 ? inline / 2 : 0);
        }
    }

    /** Makes it ready to receive from the peer, and to send once the peer is. */
    void connect(Hello peer) throws IOException {
        Port port = domain.port;
        if (peer.ethernet() != port.ethernet) {
            throw new IOException(port + " and the peer's are not both InfiniBand or both RoCE");
        }
        int reads = Math.min(hello.reads(), peer.reads());
        attributes(Abi.IBV_QPS_RTR);
        Abi.ATTR_MTU.set(scratch, 0, Math.min(port.mtu, peer.mtu()));
        Abi.ATTR_PEER_QP.set(scratch, 0, peer.queuePair());
        Abi.ATTR_RECEIVE_PSN.set(scratch, 0, peer.firstPacket());
        Abi.ATTR_READS_SERVED.set(scratch, reads);
        Abi.ATTR_RNR_TIMER.set(scratch, NOT_READY_TIMER);
        Abi.ATTR_PEER_LID.set(scratch, peer.lid());
        Abi.ATTR_SERVICE_LEVEL.set(scratch, domain.settings.serviceLevel());
        Abi.ATTR_PATH_PORT.set(scratch, port.number);
        boolean sameSubnet = Arrays.equals(port.gid, 0, Long.BYTES, peer.gid(), 0, Long.BYTES);
        if (port.needsGlobalHeader || !sameSubnet || domain.settings.gid() != VerbsSettings.ANY) {
            Abi.ATTR_IS_GLOBAL.set(scratch, 1);
            Abi.ATTR_PEER_GID.set(scratch, peer.gid());
            Abi.ATTR_GID_INDEX.set(scratch, port.gidIndex);
            Abi.ATTR_HOP_LIMIT.set(scratch, HOP_LIMIT);
            Abi.ATTR_TRAFFIC_CLASS.set(scratch, domain.settings.trafficClass());
        }
        modify(
                "connect",
                Abi.IBV_QP_AV
                        | Abi.IBV_QP_PATH_MTU
                        | Abi.IBV_QP_DEST_QPN
                        | Abi.IBV_QP_RQ_PSN
                        | Abi.IBV_QP_MAX_DEST_RD_ATOMIC
                        | Abi.IBV_QP_MIN_RNR_TIMER);

        attributes(Abi.IBV_QPS_RTS);
        Abi.ATTR_SEND_PSN.set(scratch, 0, hello.firstPacket());
        Abi.ATTR_TIMEOUT.set(scratch, domain.settings.ackTimeout());
        Abi.ATTR_RETRIES.set(scratch, RETRIES);
        Abi.ATTR_RNR_RETRIES.set(scratch, NOT_READY_RETRIES);
        Abi.ATTR_READS_STARTED.set(scratch, reads);
        modify(
                "start",
                Abi.IBV_QP_SQ_PSN
                        | Abi.IBV_QP_TIMEOUT
                        | Abi.IBV_QP_RETRY_CNT
                        | Abi.IBV_QP_RNR_RETRY
                        | Abi.IBV_QP_MAX_QP_RD_ATOMIC);
    }

    void allowRemoteAccess() throws IOException {
        Abi.ATTR_ACCESS.set(attributes(Abi.IBV_QPS_RTS), 0, device.remoteAccess());
        modify("allow RDMA on", Abi.IBV_QP_ACCESS_FLAGS);
    }

    private MemorySegment attributes(int state) {
        Abi.ATTR_STATE.set(scratch.fill((byte) 0), 0, state);
        return scratch;
    }

    private void modify(String verb, int mask) throws IOException {
        device.library.require(
                verb + " a queue pair on " + domain.port + " with GID " + domain.port.gidIndex,
                IBV_MODIFY_QP,
                pointer,
                scratch.address(),
                mask | Abi.IBV_QP_STATE);
    }

    /** Posts a chain of {@code ibv_send_wr}. */
    void postSends(long first) throws IOException {
        Library.check("post to a queue pair", Library.callBare(device.postSend, pointer, first, scratch.address()));
    }

    /** Posts a chain of {@code ibv_recv_wr}. */
    void postReceives(long first) throws IOException {
        Library.check("post a receive", Library.callBare(device.postReceive, pointer, first, scratch.address()));
    }

    /** Passes every completion to the handler, and throws at the first that failed. */
    void poll(ReliableConnection handler) throws IOException {
        int count;
        do {
            count = Library.callBare(device.pollCq, completionQueue, BATCH, completions.address());
            if (count < 0) {
                throw new IOException("the completion queue on " + device.name + " has failed");
            }
            for (int i = 0; i < count; i++) {
                long at = i * Abi.COMPLETION.bytes();
                int status = Abi.COMPLETION_STATUS.get(completions, at);
                if (status != Abi.IBV_WC_SUCCESS) {
                    String text = "the queue pair on " + domain.port + " failed: "
                            + device.library.text(IBV_WC_STATUS_STR, status);
                    throw status == Abi.IBV_WC_RETRY_EXC_ERR ? new SocketTimeoutException(text) : new IOException(text);
                }
                handler.onCompletion(
                        Abi.COMPLETION_ID.get(completions, at),
                        Abi.COMPLETION_BYTES.get(completions, at),
                        Abi.COMPLETION_IMMEDIATE.get(completions, at));
            }
        } while (count == BATCH);
    }

    /** Requests an event at the next message or, if asked, at any completion. The caller then polls once more. */
    void arm(boolean anyCompletion) throws IOException {
        if (armedFor == ArmedFor.OFF || (anyCompletion && armedFor == ArmedFor.MESSAGES)) {
            Library.check(
                    "arm a completion queue",
                    Library.callBare(device.requestNotification, completionQueue, anyCompletion ? 0 : 1, 0));
            armedFor = anyCompletion ? ArmedFor.ANY_COMPLETION : ArmedFor.MESSAGES;
        }
    }

    /** Once this returns, the adapter moves nothing more for it. */
    void close() {
        if (pointer != 0) {
            device.library.call(IBV_DESTROY_QP, pointer);
        }
        if (completionQueue != 0) {
            device.library.call(IBV_DESTROY_CQ, completionQueue);
        }
        channel.removeListener(channelContext);
    }
}
