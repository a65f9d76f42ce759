package dev.yonder.spark;

import dev.yonder.ErrorCode;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.handle.Handle;
import dev.yonder.handle.Registration;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.SparkEnv;
import org.apache.spark.network.netty.SparkTransportConf;
import org.apache.spark.network.shuffle.BlockFetchingListener;
import org.apache.spark.network.shuffle.BlockStoreClient;
import org.apache.spark.network.shuffle.DownloadFileManager;
import org.apache.spark.network.shuffle.checksum.Cause;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.Option;

/**
 * Fetches blocks from other executors' {@link BlockServer}s. What Yonder cannot get goes to Spark's own client, so only that ever fails
 * a fetch. Thread-safe.
 */
final class BlockClient extends BlockStoreClient {
    private static final Logger LOG = LoggerFactory.getLogger(BlockClient.class);

    /** The failures that concern some blocks, and not the way to their executor. */
    private static final Set<ErrorCode> OF_BLOCKS =
            Set.of(ErrorCode.NOT_FOUND, ErrorCode.HANDLER_FAILED, ErrorCode.IO_FAILED, ErrorCode.LIMIT_EXCEEDED);

    private final Yonder yonder;
    private final BlockStoreClient stock;
    private final Owners owners;
    private final ShuffleMetrics metrics;
    private final Duration timeout;
    private final Handle replies;
    private final AtomicLong tags = new AtomicLong();

    /** Those that wait for replies, by tag. */
    private final Map<Long, Fetch> asking = new ConcurrentHashMap<>();

    BlockClient(Yonder yonder, SparkEnv env, Owners owners, ShuffleMetrics metrics) {
        this.yonder = yonder;
        this.owners = owners;
        this.metrics = metrics;
        stock = env.blockManager().blockStoreClient();
        timeout = MemberSettings.networkTimeout(env.conf());
        transportConf = SparkTransportConf.fromSparkConf(env.conf(), "shuffle", 0, Option.empty(), Option.empty());
        Registration registration = Registration.ofFunctions(yonder);
        registration.onAnyPut((call, reply) -> {
            Fetch fetch = asking.get(call.tag());
            if (fetch == null) {
                throw new YonderException(ErrorCode.NOT_FOUND, "the reducer has given up fetch " + call.tag());
            }
            fetch.takeReply(reply.asByteBuffer());
        });
        replies = registration.handle();
    }

    /** Returns at once. With {@code files}, large blocks go to disk. */
    @Override
    public void fetchBlocks(
            String host,
            int port,
            String executor,
            String[] names,
            BlockFetchingListener listener,
            @Nullable DownloadFileManager files) {
        Thread.ofVirtual().name("yonder-spark-fetch").start(() -> {
            Fetch fetch = new Fetch(yonder, names, listener, metrics, timeout);
            try {
                fetch(executor, fetch, files);
            } catch (Exception | Error e) {
                report(executor, e instanceof ExecutionException && e.getCause() != null ? e.getCause() : e);
            } finally {
                String[] missing = fetch.takeMissing();
                if (missing.length > 0) {
                    metrics.fallbackBlocks.inc(missing.length);
                    fallBack(
                            () -> stock.fetchBlocks(host, port, executor, missing, listener, files), missing, listener);
                }
            }
        });
    }

    private void fetch(String executor, Fetch fetch, @Nullable DownloadFileManager files) throws Exception {
        Optional<Handle> owner = owners.find(executor);
        if (owner.isEmpty()) {
            return;
        }
        long tag = tags.getAndIncrement();
        asking.put(tag, fetch);
        try {
            owner.get()
                    .withTag(tag)
                    .putAsync(BlockServer.request(replies, fetch.names), 0)
                    .toCompletableFuture()
                    .get(timeout.toNanos(), TimeUnit.NANOSECONDS);
        } finally {
            asking.remove(tag);
        }
        if (files == null) {
            fetch.getLargeBlocks();
        } else {
            fetch.downloadLargeBlocks(files, transportConf);
        }
    }

    private void report(String executor, Throwable failure) {
        if (failure instanceof TimeoutException
                || (failure instanceof YonderException e && !OF_BLOCKS.contains(e.code()))) {
            owners.avoid(executor);
            LOG.warn(
                    "Spark's own client fetches from executor {} for the next {} minutes, since Yonder cannot: {}",
                    executor,
                    Owners.AVOIDED_FOR.toMinutes(),
                    failure.toString());
        } else {
            LOG.warn(
                    "Spark's own client fetches some blocks of executor {}, since Yonder cannot: {}",
                    executor,
                    failure.toString());
        }
    }

    /** The task would wait for ever for a block of which its listener hears nothing. */
    private static void fallBack(Runnable stockFetch, String[] names, BlockFetchingListener listener) {
        try {
            stockFetch.run();
        } catch (Exception | Error e) {
            for (String name : names) {
                listener.onBlockFetchFailure(name, e);
            }
        }
    }

    @Override
    public Cause diagnoseCorruption(
            String host,
            int port,
            String executor,
            int shuffleId,
            long mapId,
            int reduceId,
            long checksum,
            String algorithm) {
        return stock.diagnoseCorruption(host, port, executor, shuffleId, mapId, reduceId, checksum, algorithm);
    }

    /** Its registration ends with the member. */
    @Override
    public void close() {}
}
