package dev.yonder.settings;

/** The values of {@value Settings#CORE_ENCRYPT}. A connection has TLS if either of its ends asks for it. */
public enum Encryption {
    REMOTE,
    ALL,
    EXCEPT_RDMA,
    NONE;

    /** Says whether to ask for TLS on a connection that is neither shared memory nor RDMA. */
    public boolean asksForTls(boolean onLoopback) {
        return this == ALL || (this != NONE && !onLoopback);
    }

    /** Says whether to ask for TLS on a link that could have RDMA transfers, which then has none. */
    public boolean asksForTlsOnRdma(boolean onLoopback) {
        return this != EXCEPT_RDMA && asksForTls(onLoopback);
    }
}
