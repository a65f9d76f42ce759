package dev.yonder.spark;

import com.codahale.metrics.MetricRegistry;
import dev.yonder.ErrorCode;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executors;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.apache.spark.network.netty.SparkTransportConf;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.Option;

/** The plugin in an executor. It runs the member that serves and fetches shuffle blocks. Thread-safe. */
final class ExecutorSide implements ExecutorPlugin {
    /** Spark makes the plugin and then the shuffle manager, and gives neither a way to the other. Null where no member runs. */
    private static volatile @Nullable ExecutorSide running;

    /** The failures that the user must fix, and that every executor would meet. */
    private static final Set<ErrorCode> WRONG_SET_UP = Set.of(ErrorCode.INVALID_ARGUMENT, ErrorCode.UNSUPPORTED);

    private static final Logger LOG = LoggerFactory.getLogger(ExecutorSide.class);

    final MapOutputs outputs = new MapOutputs();

    private final RegisteredFiles files = new RegisteredFiles();
    private final CompletableFuture<Optional<ShuffleMember>> started = new CompletableFuture<>();

    static @Nullable ExecutorSide running() {
        return running;
    }

    /**
     * The member starts beside the executor's first tasks. If the set-up is wrong, they fail with the reason. Throwing here would end the
     * executor, and the driver would not learn why. After any other failure, the executor uses Spark's own reader.
     */
    @Override
    public void init(PluginContext context, Map<String, String> unused) {
        // A local master has no remote blocks.
        if (!YonderShuffleManager.isChosen(context.conf())
                || context.executorID().equals("driver")) {
            return;
        }
        // Spark takes only the metrics that exist when this returns.
        MetricRegistry metrics = context.metricRegistry();
        metrics.registerGauge("openOutputs", outputs::openCount);
        metrics.registerGauge("registeredFiles", files::count);
        FetchedBlocks fetched = new FetchedBlocks(metrics);
        SparkEnv env = SparkEnv.get();
        String secret = Keys.secretOf(env);
        running = this;
        Thread.ofPlatform().daemon().name("yonder-spark-start").start(() -> {
            try {
                started.complete(Optional.of(start(env, secret, context, fetched)));
            } catch (Exception | Error e) {
                if (e instanceof YonderException refusal && WRONG_SET_UP.contains(refusal.code())) {
                    started.completeExceptionally(refusal);
                } else {
                    LOG.warn("This executor uses Spark's own shuffle client, since Yonder's shuffle cannot start", e);
                    started.complete(Optional.empty());
                }
            }
        });
    }

    private ShuffleMember start(SparkEnv env, String secret, PluginContext context, FetchedBlocks fetched)
            throws Exception {
        byte[] key = Keys.derive(secret, (byte[]) context.ask(new DriverSide.GetSalt()));
        Yonder yonder = MemberSettings.start(env, Yonder.builder().key(key), "executor-" + env.executorId(), Map.of());
        try {
            BlockServer server = new BlockServer(yonder, outputs, files);
            context.ask(new DriverSide.Publish(env.executorId(), server.handle().toBytes()));
            return new ShuffleMember(
                    yonder,
                    new Owners(yonder, context),
                    fetched,
                    Executors.newCachedThreadPool(Thread.ofPlatform()
                            .daemon()
                            .name("yonder-spark-fetch-", 0)
                            .factory()),
                    MemberSettings.networkTimeout(env.conf()),
                    SparkTransportConf.fromSparkConf(env.conf(), "shuffle", 0, Option.empty(), Option.empty()));
        } catch (Exception | Error e) {
            yonder.abandon();
            throw e;
        }
    }

    /** Waits until the member has started or failed to. */
    void awaitStart() {
        var _ = started.exceptionally(_ -> Optional.empty()).join();
    }

    /** As {@link #awaitStart}, but throws if the set-up is wrong. Returns nothing after another failure. */
    Optional<ShuffleMember> awaitMember() {
        try {
            return started.join();
        } catch (CompletionException e) {
            YonderException cause = (YonderException) Objects.requireNonNull(e.getCause());
            YonderException failure = new YonderException(cause.code(), "Yonder's shuffle cannot start: " + cause);
            failure.initCause(cause);
            throw failure;
        }
    }

    /** The shuffle's files have been deleted. */
    void release(int shuffleId) {
        outputs.release(shuffleId);
        files.release(shuffleId);
    }

    /** Fetches from this executor then fail at once, and go to Spark's own client. */
    @Override
    public void shutdown() {
        var _ = started.thenAccept(member -> member.map(ShuffleMember::yonder).ifPresent(Yonder::abandon));
    }
}
