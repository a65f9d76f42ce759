package dev.yonder.transport.verbs;

import static dev.yonder.transport.verbs.Library.Function.IBV_CREATE_CQ;
import static dev.yonder.transport.verbs.Library.Function.IBV_CREATE_QP;
import static dev.yonder.transport.verbs.Library.Function.IBV_DESTROY_CQ;
import static dev.yonder.transport.verbs.Library.Function.IBV_DESTROY_QP;
import static dev.yonder.transport.verbs.Library.Function.IBV_MODIFY_QP;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** A reliable-connection queue pair, and the completion queue of both its directions. */
final class QueuePair {
    private static final int WANTED_INLINE_BYTES = 128;
    private static final int BATCH = 16;
    private static final int HOP_LIMIT = 64;

    private static final int RETRIES = 7;

    /** Credits rule out a receiver that is not ready. The value 7 would mean unlimited retries. */
    private static final int NOT_READY_RETRIES = 6;

    /** The code for 0.64 ms. */
    private static final int NOT_READY_TIMER = 12;

    final Port port;
    private final ProtectionDomain domain;
    private final Device device;
    private final CompletionChannel channel;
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

    /** Makes one that takes receive requests. It blocks. */
    QueuePair(ProtectionDomain domain, CompletionChannel channel, int sends, int receives) throws IOException {
        this.domain = domain;
        this.device = domain.device;
        this.channel = channel;
        port = domain.port();
        try {
            completionQueue = device.library.create(
                    "make a completion queue on " + device.name,
                    IBV_CREATE_CQ,
                    device.context,
                    (long) sends + receives,
                    0,
                    channel.pointer);
            channel.addListener(completionQueue, () -> armedFor = ArmedFor.OFF);
            create(sends, receives, WANTED_INLINE_BYTES);
            Abi.ATTR_PORT.set(attributes(Abi.IBV_QPS_INIT), port.number);
            Abi.ATTR_PARTITION_INDEX.set(scratch, port.partition.index());
            Abi.ATTR_ACCESS.set(scratch, 0, device.remoteAccess());
            modify("set up", Abi.IBV_QP_PKEY_INDEX | Abi.IBV_QP_PORT | Abi.IBV_QP_ACCESS_FLAGS);
        } catch (IOException e) {
            close();
            throw e;
        }
    }

    int number() {
        return Abi.QP_NUMBER.of(pointer);
    }

    /** A device does not say how much it can send inline, so less is asked for until it agrees. It may also grant less. */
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
            inlineBytes = Math.min(inline, Abi.INIT_INLINE_BYTES.get(scratch, 0));
        } catch (IOException e) {
            if (inline == 0) {
                throw e;
            }
            create(sends, receives, inline > 32 ? inline / 2 : 0);
        }
    }

    /** Makes it ready to receive from the peer, and to send once the peer is. It blocks, on RoCE while the peer's address is resolved. */
    void connect(Hello hello, Hello peer) throws IOException {
        boolean routed = hello.isRoutedTo(peer);
        int reads = Math.min(hello.reads(), peer.reads());
        attributes(Abi.IBV_QPS_RTR);
        Abi.ATTR_MTU.set(scratch, 0, Math.min(port.mtu, peer.mtu()));
        Abi.ATTR_PEER_QP.set(scratch, 0, peer.queuePair());
        Abi.ATTR_RECEIVE_PSN.set(scratch, 0, peer.firstPacket());
        Abi.ATTR_READS_SERVED.set(scratch, reads);
        Abi.ATTR_RNR_TIMER.set(scratch, NOT_READY_TIMER);
        Abi.ATTR_PEER_LID.set(scratch, routed ? peer.gid().routedLid() : peer.lid());
        Abi.ATTR_SERVICE_LEVEL.set(scratch, domain.settings.serviceLevel());
        Abi.ATTR_PATH_PORT.set(scratch, port.number);
        if (port.needsGlobalHeader || routed || domain.settings.gid() != VerbsSettings.ANY) {
            Abi.ATTR_IS_GLOBAL.set(scratch, 1);
            Abi.ATTR_PEER_GID.set(scratch, peer.gid().bytes());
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

    /** Makes the adapter move nothing more for it, and fail what is posted. Returns false if the adapter has gone. */
    boolean stop() {
        attributes(Abi.IBV_QPS_ERR);
        return (int) device.library.call(IBV_MODIFY_QP, pointer, scratch.address(), Abi.IBV_QP_STATE) == 0;
    }

    private MemorySegment attributes(int state) {
        Abi.ATTR_STATE.set(scratch.fill((byte) 0), 0, state);
        return scratch;
    }

    private void modify(String verb, int mask) throws IOException {
        device.library.require(
                verb + " a queue pair on " + port + " with GID " + port.gidIndex,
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

    /** Passes every completion to the handler. */
    void poll(ReliableConnection handler) throws IOException {
        int count;
        do {
            count = Library.callBare(device.pollCq, completionQueue, BATCH, completions.address());
            if (count < 0) {
                throw new IOException("the completion queue on " + device.name + " has failed");
            }
            for (int i = 0; i < count; i++) {
                long at = i * Abi.COMPLETION.bytes();
                handler.onCompletion(
                        Abi.COMPLETION_ID.get(completions, at),
                        Abi.COMPLETION_STATUS.get(completions, at),
                        Abi.COMPLETION_IMMEDIATE.get(completions, at));
            }
        } while (count == BATCH);
    }

    /** Requests an event at the next message or, if asked, at any completion. The caller then polls once more. */
    void arm(boolean anyCompletion) throws IOException {
        boolean any = anyCompletion || device.armsOnlyForAnyCompletion;
        if (armedFor == ArmedFor.OFF || (any && armedFor == ArmedFor.MESSAGES)) {
            int error = Library.callBare(device.requestNotification, completionQueue, any ? 0 : 1, 0);
            if (!any && Math.abs(error) == Abi.EOPNOTSUPP) {
                device.armsOnlyForAnyCompletion = true;
                arm(true);
            } else {
                Library.check("arm a completion queue", error);
                armedFor = any ? ArmedFor.ANY_COMPLETION : ArmedFor.MESSAGES;
            }
        }
    }

    /** Once this returns, the adapter moves nothing more for it. */
    void close() {
        if (pointer != 0) {
            device.library.call(IBV_DESTROY_QP, pointer);
        }
        if (completionQueue != 0) {
            channel.removeListener(completionQueue);
            device.library.call(IBV_DESTROY_CQ, completionQueue);
        }
    }
}
