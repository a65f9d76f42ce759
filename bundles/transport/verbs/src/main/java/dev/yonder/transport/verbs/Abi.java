package dev.yonder.transport.verbs;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import java.lang.foreign.MemorySegment;

/** The structures and constants of libibverbs on 64-bit Linux. A test compiles every one against {@code verbs.h}. */
final class Abi {
    private Abi() {}

    /** A member of a structure, as C names it. */
    sealed interface Member {
        String struct();

        String name();

        long offset();
    }

    record U8(String struct, String name, long offset) implements Member {
        int get(MemorySegment memory) {
            return Byte.toUnsignedInt(memory.get(JAVA_BYTE, offset));
        }

        void set(MemorySegment memory, int value) {
            memory.set(JAVA_BYTE, offset, (byte) value);
        }
    }

    record U16(String struct, String name, long offset) implements Member {
        int get(MemorySegment memory) {
            return Short.toUnsignedInt(memory.get(JAVA_SHORT, offset));
        }

        void set(MemorySegment memory, int value) {
            memory.set(JAVA_SHORT, offset, (short) value);
        }
    }

    record U32(String struct, String name, long offset) implements Member {
        int get(MemorySegment memory, long at) {
            return memory.get(JAVA_INT, at + offset);
        }

        /** Reads it from a structure that the library owns. */
        int of(long pointer) {
            return get(MemorySegment.ofAddress(pointer).reinterpret(offset + Integer.BYTES), 0);
        }

        void set(MemorySegment memory, long at, int value) {
            memory.set(JAVA_INT, at + offset, value);
        }
    }

    record U64(String struct, String name, long offset) implements Member {
        long get(MemorySegment memory, long at) {
            return memory.get(JAVA_LONG, at + offset);
        }

        /** Reads it from a structure that the library owns. */
        long of(long pointer) {
            return get(MemorySegment.ofAddress(pointer).reinterpret(offset + Long.BYTES), 0);
        }

        void set(MemorySegment memory, long at, long value) {
            memory.set(JAVA_LONG, at + offset, value);
        }
    }

    /** Text that ends in a zero byte. */
    record Chars(String struct, String name, long offset, int length) implements Member {
        /** Reads it from the structure at an address. */
        String of(long pointer) {
            return MemorySegment.ofAddress(pointer + offset).reinterpret(length).getString(0);
        }
    }

    record Gid(String struct, String name, long offset) implements Member {
        static final int BYTES = 16;

        byte[] get(MemorySegment memory) {
            return memory.asSlice(offset, BYTES).toArray(JAVA_BYTE);
        }

        void set(MemorySegment memory, byte[] value) {
            MemorySegment.copy(value, 0, memory, JAVA_BYTE, offset, BYTES);
        }
    }

    /** A structure that is kept in arrays, and so has exactly this size. */
    record Element(String struct, long bytes) {}

    /** Room for any other structure here, which later versions of the library may lengthen. */
    static final long SCRATCH_BYTES = 1024;

    static final U32 LISTED_TRANSPORT = new U32("ibv_device", "transport_type", 20);
    static final Chars LISTED_NAME = new Chars("ibv_device", "name", 24, 64);
    static final Chars LISTED_ACCESS_PATH = new Chars("ibv_device", "dev_path", 152, 256);

    static final U64 CONTEXT_POLL_CQ = new U64("ibv_context", "ops.poll_cq", 96);
    static final U64 CONTEXT_REQ_NOTIFY_CQ = new U64("ibv_context", "ops.req_notify_cq", 104);
    static final U64 CONTEXT_POST_SEND = new U64("ibv_context", "ops.post_send", 208);
    static final U64 CONTEXT_POST_RECV = new U64("ibv_context", "ops.post_recv", 216);
    static final U32 CONTEXT_EVENTS = new U32("ibv_context", "async_fd", 268);
    static final U32 EVENT_TYPE = new U32("ibv_async_event", "event_type", 8);

    static final Chars DEVICE_FIRMWARE = new Chars("ibv_device_attr", "fw_ver", 0, 64);
    static final U64 DEVICE_GUID = new U64("ibv_device_attr", "node_guid", 64);
    static final U32 DEVICE_VENDOR = new U32("ibv_device_attr", "vendor_id", 96);
    static final U32 DEVICE_PART = new U32("ibv_device_attr", "vendor_part_id", 100);
    static final U32 DEVICE_MAX_REQUESTS = new U32("ibv_device_attr", "max_qp_wr", 112);
    static final U32 DEVICE_MAX_READS_SERVED = new U32("ibv_device_attr", "max_qp_rd_atom", 144);
    static final U32 DEVICE_MAX_READS_STARTED = new U32("ibv_device_attr", "max_qp_init_rd_atom", 156);
    static final U32 DEVICE_ATOMICS = new U32("ibv_device_attr", "atomic_cap", 164);
    static final U8 DEVICE_PORTS = new U8("ibv_device_attr", "phys_port_cnt", 227);

    static final U32 PORT_STATE = new U32("ibv_port_attr", "state", 0);
    static final U32 PORT_MTU = new U32("ibv_port_attr", "active_mtu", 8);
    static final U32 PORT_GIDS = new U32("ibv_port_attr", "gid_tbl_len", 12);
    static final U32 PORT_MAX_MESSAGE = new U32("ibv_port_attr", "max_msg_sz", 20);
    static final U16 PORT_PARTITIONS = new U16("ibv_port_attr", "pkey_tbl_len", 32);
    static final U16 PORT_LID = new U16("ibv_port_attr", "lid", 34);
    static final U8 PORT_LINK_LAYER = new U8("ibv_port_attr", "link_layer", 46);
    static final U8 PORT_FLAGS = new U8("ibv_port_attr", "flags", 47);

    static final Element GID_ENTRY = new Element("ibv_gid_entry", 32);
    static final Gid GID_VALUE = new Gid("ibv_gid_entry", "gid", 0);
    static final U32 GID_TYPE = new U32("ibv_gid_entry", "gid_type", 24);

    static final U32 CHANNEL_DESCRIPTOR = new U32("ibv_comp_channel", "fd", 8);
    static final U32 MR_LOCAL_KEY = new U32("ibv_mr", "lkey", 36);
    static final U32 MR_REMOTE_KEY = new U32("ibv_mr", "rkey", 40);
    static final U32 QP_NUMBER = new U32("ibv_qp", "qp_num", 52);

    static final U64 INIT_SEND_CQ = new U64("ibv_qp_init_attr", "send_cq", 8);
    static final U64 INIT_RECV_CQ = new U64("ibv_qp_init_attr", "recv_cq", 16);
    static final U32 INIT_SENDS = new U32("ibv_qp_init_attr", "cap.max_send_wr", 32);
    static final U32 INIT_RECEIVES = new U32("ibv_qp_init_attr", "cap.max_recv_wr", 36);
    static final U32 INIT_SEND_PIECES = new U32("ibv_qp_init_attr", "cap.max_send_sge", 40);
    static final U32 INIT_RECEIVE_PIECES = new U32("ibv_qp_init_attr", "cap.max_recv_sge", 44);
    static final U32 INIT_INLINE_BYTES = new U32("ibv_qp_init_attr", "cap.max_inline_data", 48);
    static final U32 INIT_TYPE = new U32("ibv_qp_init_attr", "qp_type", 52);

    static final U32 ATTR_STATE = new U32("ibv_qp_attr", "qp_state", 0);
    static final U32 ATTR_MTU = new U32("ibv_qp_attr", "path_mtu", 8);
    static final U32 ATTR_RECEIVE_PSN = new U32("ibv_qp_attr", "rq_psn", 20);
    static final U32 ATTR_SEND_PSN = new U32("ibv_qp_attr", "sq_psn", 24);
    static final U32 ATTR_PEER_QP = new U32("ibv_qp_attr", "dest_qp_num", 28);
    static final U32 ATTR_ACCESS = new U32("ibv_qp_attr", "qp_access_flags", 32);
    static final Gid ATTR_PEER_GID = new Gid("ibv_qp_attr", "ah_attr.grh.dgid", 56);
    static final U8 ATTR_GID_INDEX = new U8("ibv_qp_attr", "ah_attr.grh.sgid_index", 76);
    static final U8 ATTR_HOP_LIMIT = new U8("ibv_qp_attr", "ah_attr.grh.hop_limit", 77);
    static final U8 ATTR_TRAFFIC_CLASS = new U8("ibv_qp_attr", "ah_attr.grh.traffic_class", 78);
    static final U16 ATTR_PEER_LID = new U16("ibv_qp_attr", "ah_attr.dlid", 80);
    static final U8 ATTR_SERVICE_LEVEL = new U8("ibv_qp_attr", "ah_attr.sl", 82);
    static final U8 ATTR_IS_GLOBAL = new U8("ibv_qp_attr", "ah_attr.is_global", 85);
    static final U8 ATTR_PATH_PORT = new U8("ibv_qp_attr", "ah_attr.port_num", 86);
    static final U16 ATTR_PARTITION_INDEX = new U16("ibv_qp_attr", "pkey_index", 120);
    static final U8 ATTR_READS_STARTED = new U8("ibv_qp_attr", "max_rd_atomic", 126);
    static final U8 ATTR_READS_SERVED = new U8("ibv_qp_attr", "max_dest_rd_atomic", 127);
    static final U8 ATTR_RNR_TIMER = new U8("ibv_qp_attr", "min_rnr_timer", 128);
    static final U8 ATTR_PORT = new U8("ibv_qp_attr", "port_num", 129);
    static final U8 ATTR_TIMEOUT = new U8("ibv_qp_attr", "timeout", 130);
    static final U8 ATTR_RETRIES = new U8("ibv_qp_attr", "retry_cnt", 131);
    static final U8 ATTR_RNR_RETRIES = new U8("ibv_qp_attr", "rnr_retry", 132);

    static final Element SGE = new Element("ibv_sge", 16);
    static final U64 SGE_ADDRESS = new U64("ibv_sge", "addr", 0);
    static final U32 SGE_LENGTH = new U32("ibv_sge", "length", 8);
    static final U32 SGE_KEY = new U32("ibv_sge", "lkey", 12);

    static final Element SEND = new Element("ibv_send_wr", 128);
    static final U64 SEND_ID = new U64("ibv_send_wr", "wr_id", 0);
    static final U64 SEND_NEXT = new U64("ibv_send_wr", "next", 8);
    static final U64 SEND_PIECES = new U64("ibv_send_wr", "sg_list", 16);
    static final U32 SEND_PIECE_COUNT = new U32("ibv_send_wr", "num_sge", 24);
    static final U32 SEND_OPCODE = new U32("ibv_send_wr", "opcode", 28);
    static final U32 SEND_FLAGS = new U32("ibv_send_wr", "send_flags", 32);
    static final U32 SEND_IMMEDIATE = new U32("ibv_send_wr", "imm_data", 36);
    static final U64 SEND_RDMA_ADDRESS = new U64("ibv_send_wr", "wr.rdma.remote_addr", 40);
    static final U32 SEND_RDMA_KEY = new U32("ibv_send_wr", "wr.rdma.rkey", 48);
    static final U64 SEND_ATOMIC_ADDRESS = new U64("ibv_send_wr", "wr.atomic.remote_addr", 40);
    static final U64 SEND_ATOMIC_COMPARE_OR_ADD = new U64("ibv_send_wr", "wr.atomic.compare_add", 48);
    static final U64 SEND_ATOMIC_SWAP = new U64("ibv_send_wr", "wr.atomic.swap", 56);
    static final U32 SEND_ATOMIC_KEY = new U32("ibv_send_wr", "wr.atomic.rkey", 64);

    static final Element RECEIVE = new Element("ibv_recv_wr", 32);
    static final U64 RECEIVE_ID = new U64("ibv_recv_wr", "wr_id", 0);
    static final U64 RECEIVE_NEXT = new U64("ibv_recv_wr", "next", 8);
    static final U64 RECEIVE_PIECES = new U64("ibv_recv_wr", "sg_list", 16);
    static final U32 RECEIVE_PIECE_COUNT = new U32("ibv_recv_wr", "num_sge", 24);

    static final Element COMPLETION = new Element("ibv_wc", 48);
    static final U64 COMPLETION_ID = new U64("ibv_wc", "wr_id", 0);
    static final U32 COMPLETION_STATUS = new U32("ibv_wc", "status", 8);
    static final U32 COMPLETION_IMMEDIATE = new U32("ibv_wc", "imm_data", 24);

    static final int EOPNOTSUPP = 95;

    static final int IBV_TRANSPORT_IB = 0;
    static final int IBV_TRANSPORT_IWARP = 1;
    static final int IBV_EVENT_DEVICE_FATAL = 8;
    static final int IBV_ATOMIC_NONE = 0;
    static final int IBV_PORT_ACTIVE = 4;
    static final int IBV_LINK_LAYER_ETHERNET = 2;
    static final int IBV_QPF_GRH_REQUIRED = 1;
    static final int IBV_GID_TYPE_ROCE_V2 = 2;
    static final int IBV_MTU_256 = 1;
    static final int IBV_MTU_4096 = 5;
    static final int IBV_QPT_RC = 2;
    static final int IBV_QPS_INIT = 1;
    static final int IBV_QPS_RTR = 2;
    static final int IBV_QPS_RTS = 3;
    static final int IBV_QPS_ERR = 6;
    static final int IBV_WC_SUCCESS = 0;
    static final int IBV_WC_RETRY_EXC_ERR = 12;

    static final int IBV_ACCESS_LOCAL_WRITE = 1;
    static final int IBV_ACCESS_REMOTE_WRITE = 1 << 1;
    static final int IBV_ACCESS_REMOTE_READ = 1 << 2;
    static final int IBV_ACCESS_REMOTE_ATOMIC = 1 << 3;
    static final int IBV_ACCESS_RELAXED_ORDERING = 1 << 20;

    static final int IBV_QP_STATE = 1;
    static final int IBV_QP_ACCESS_FLAGS = 1 << 3;
    static final int IBV_QP_PKEY_INDEX = 1 << 4;
    static final int IBV_QP_PORT = 1 << 5;
    static final int IBV_QP_AV = 1 << 7;
    static final int IBV_QP_PATH_MTU = 1 << 8;
    static final int IBV_QP_TIMEOUT = 1 << 9;
    static final int IBV_QP_RETRY_CNT = 1 << 10;
    static final int IBV_QP_RNR_RETRY = 1 << 11;
    static final int IBV_QP_RQ_PSN = 1 << 12;
    static final int IBV_QP_MAX_QP_RD_ATOMIC = 1 << 13;
    static final int IBV_QP_MIN_RNR_TIMER = 1 << 15;
    static final int IBV_QP_SQ_PSN = 1 << 16;
    static final int IBV_QP_MAX_DEST_RD_ATOMIC = 1 << 17;
    static final int IBV_QP_DEST_QPN = 1 << 20;

    static final int IBV_WR_RDMA_WRITE_WITH_IMM = 1;
    static final int IBV_WR_SEND_WITH_IMM = 3;
    static final int IBV_WR_RDMA_READ = 4;
    static final int IBV_WR_ATOMIC_CMP_AND_SWP = 5;
    static final int IBV_WR_ATOMIC_FETCH_AND_ADD = 6;

    static final int IBV_SEND_FENCE = 1;
    static final int IBV_SEND_SIGNALED = 1 << 1;
    static final int IBV_SEND_SOLICITED = 1 << 2;
    static final int IBV_SEND_INLINE = 1 << 3;
}
