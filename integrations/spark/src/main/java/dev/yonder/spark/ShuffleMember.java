package dev.yonder.spark;

import dev.yonder.Yonder;
import java.time.Duration;
import org.apache.spark.network.util.TransportConf;

/**
 * An executor's member, and what all its fetches share.
 *
 * @param timeout for each wait of a fetch
 * @param transport for blocks that go to disk
 */
record ShuffleMember(Yonder yonder, Owners owners, FetchedBlocks fetched, Duration timeout, TransportConf transport) {}
