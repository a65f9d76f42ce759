package dev.yonder.spark;

import dev.yonder.ErrorCode;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.jspecify.annotations.Nullable;

/** The plugin in an executor. It runs the member that serves and fetches shuffle blocks. Thread-safe. */
final class ExecutorSide implements ExecutorPlugin {
    /** Spark makes the plugin and then the shuffle manager, and gives neither a way to the other. Null where no member runs. */
    private static volatile @Nullable ExecutorSide running;

    private final CompletableFuture<Member> started = new CompletableFuture<>();

    /** A member, and what works through it. */
    record Member(Yonder yonder, BlockServer server, BlockClient client) {}

    static @Nullable ExecutorSide running() {
        return running;
    }

    /**
     * The member starts beside the executor's first tasks. If it cannot, they fail with the reason. Throwing here would end the executor,
     * and the driver would not learn why.
     */
    @Override
    public void init(PluginContext context, Map<String, String> unused) {
        // A local master has no remote blocks.
        if (YonderShuffleManager.isChosen(context.conf())
                && !context.executorID().equals("driver")) {
            SparkEnv env = SparkEnv.get();
            ShuffleMetrics metrics = new ShuffleMetrics(context.metricRegistry());
            running = this;
            Thread.ofPlatform().daemon().name("yonder-spark-start").start(() -> {
                try {
                    started.complete(start(env, context, metrics));
                } catch (Exception | Error e) {
                    started.completeExceptionally(e);
                }
            });
        }
    }

    private static Member start(SparkEnv env, PluginContext context, ShuffleMetrics metrics) throws Exception {
        byte[] key = Keys.derive(env, (byte[]) context.ask(new DriverSide.GetSalt()));
        Yonder yonder = MemberSettings.start(env, Yonder.builder().key(key), "executor-" + env.executorId(), Map.of());
        try {
            BlockServer server = new BlockServer(yonder, env.blockManager(), metrics);
            BlockClient client = new BlockClient(yonder, env, new Owners(yonder, context), metrics);
            context.ask(new DriverSide.Publish(env.executorId(), server.handle().toBytes()));
            return new Member(yonder, server, client);
        } catch (Exception | Error e) {
            yonder.abandon();
            throw e;
        }
    }

    /** Waits until the member has started, and throws if it could not. */
    Member member() {
        try {
            return started.join();
        } catch (CompletionException e) {
            Throwable cause = e.getCause();
            YonderException failure = new YonderException(
                    cause instanceof YonderException refusal ? refusal.code() : ErrorCode.NO_RESOURCES,
                    "Yonder's shuffle cannot start: " + cause);
            failure.initCause(cause);
            throw failure;
        }
    }

    /** A member that has not started serves nothing yet. */
    void release(int shuffleId) {
        if (started.state() == CompletableFuture.State.SUCCESS) {
            started.resultNow().server().release(shuffleId);
        }
    }

    /** Fetches from this executor then fail at once, and go to Spark's own client. */
    @Override
    public void shutdown() {
        var _ = started.thenAccept(member -> member.yonder().abandon());
    }
}
