package dev.yonder.offload.internal;

import dev.yonder.Communicator;
import java.net.InetSocketAddress;

/** Turns a job of one rank into a worker, until its lease closes. The offload bundle provides it. */
public interface WorkerHost {
    /** Starts to run plugins and take clients, and returns the rank's control port. */
    InetSocketAddress serve(Communicator world, long workerId);
}
