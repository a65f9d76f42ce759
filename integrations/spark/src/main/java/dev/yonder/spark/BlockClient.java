package dev.yonder.spark;

import dev.yonder.handle.Handle;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.SparkEnv;
import org.apache.spark.network.shuffle.BlockFetchingListener;
import org.apache.spark.network.shuffle.BlockStoreClient;
import org.apache.spark.network.shuffle.DownloadFileManager;
import org.apache.spark.network.shuffle.checksum.Cause;
import org.apache.spark.storage.BlockId;
import org.jspecify.annotations.Nullable;

/**
 * Fetches one task's blocks from other executors' {@link BlockServer}s. What Yonder cannot get goes to Spark's own client, so only that
 * ever fails a fetch. The task's thread calls it.
 */
final class BlockClient extends BlockStoreClient {
    private final ShuffleMember member;
    private final BlockStoreClient stock;
    private final SizeEstimates estimates;

    BlockClient(ShuffleMember member, BlockStoreClient stock, SizeEstimates estimates) {
        this.member = member;
        this.stock = stock;
        this.estimates = estimates;
    }

    /** It waits for no block. With {@code files}, large blocks go to disk. */
    @Override
    public void fetchBlocks(
            String host,
            int port,
            String executor,
            String[] names,
            BlockFetchingListener listener,
            @Nullable DownloadFileManager files) {
        if (executor.equals(SparkEnv.get().executorId())) {
            // Spark asks again for a corrupt block that it got in memory, as it does from the LocalResolver.
            fail(names, listener, new IOException("corrupt in this executor's own files: " + String.join(", ", names)));
            return;
        }
        Optional<Handle> server = member.owners().find(executor);
        if (server.isEmpty()) {
            fallBack(host, port, executor, names, listener, files);
            return;
        }
        List<BlockKey> keys =
                Stream.of(names).map(BlockId::apply).map(BlockKey::of).toList();
        long smallBytes = keys.stream()
                .mapToLong(estimates::take)
                .filter(size -> size <= MapOutputs.SMALL_BYTES)
                .sum();
        Fetch fetch = new Fetch(member, names, listener);
        var _ = Fetch.attempt(() -> fetch.start(server.get(), keys, smallBytes, files))
                .whenComplete((_, failure) -> {
                    if (failure != null) {
                        member.owners().report(executor, Objects.requireNonNullElse(failure.getCause(), failure));
                        fallBack(host, port, executor, fetch.takeMissing(), listener, files);
                    }
                });
    }

    private void fallBack(
            String host,
            int port,
            String executor,
            String[] names,
            BlockFetchingListener listener,
            @Nullable DownloadFileManager files) {
        try {
            if (names.length > 0) {
                member.fetched().leftToSpark.inc(names.length);
                stock.fetchBlocks(host, port, executor, names, listener, files);
            }
        } catch (Exception | Error e) {
            // The task would wait for ever for a block of which its listener hears nothing.
            fail(names, listener, e);
        }
    }

    private static void fail(String[] names, BlockFetchingListener listener, Throwable cause) {
        for (String name : names) {
            listener.onBlockFetchFailure(name, cause);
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

    /** It holds nothing of its own. */
    @Override
    public void close() {}
}
