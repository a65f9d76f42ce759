package dev.yonder.spark;

import dev.yonder.Yonder;
import java.time.Duration;
import java.util.concurrent.Executor;
import org.apache.spark.network.util.TransportConf;

/**
 * An executor's member, and what all its fetches share.
 *
 * @param threads for steps that may wait for a disk, which would pin a virtual thread
 * @param timeout for each wait of a fetch
 * @param transport for blocks that go to disk
 */
record ShuffleMember(
        Yonder yonder,
        Owners owners,
        FetchedBlocks fetched,
        Executor threads,
        Duration timeout,
        TransportConf transport) {}
