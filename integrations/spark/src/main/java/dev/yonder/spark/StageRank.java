package dev.yonder.spark;

import dev.yonder.ErrorCode;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.Function;
import org.jspecify.annotations.Nullable;
import scala.collection.Iterator;
import scala.jdk.javaapi.CollectionConverters;

/** One task of a stage. It starts a member of its own, so any number of tasks and a shuffle's member can share an executor. */
final class StageRank<T extends @Nullable Object, R extends @Nullable Object>
        implements Function<Iterator<T>, Iterator<R>> {
    private static final long serialVersionUID = 1;

    /** How long a rank that another's failure has stopped holds its own error back, so that Spark reports the first. */
    private static final Duration CAUSE_WAIT = Duration.ofSeconds(5);

    /** An exception that unwinds a rank into the close of a window gets out of it only after this long. */
    private static final String CYCLE_TIMEOUT = "3s";

    /** An exception closes its rank's windows as it unwinds, which its peers see as a mismatch. */
    private static final Set<ErrorCode> CAUSED_BY_PEER =
            Set.of(ErrorCode.PEER_FAILED, ErrorCode.NO_QUORUM, ErrorCode.REVOKED, ErrorCode.COLLECTIVE_MISMATCH);

    private static final int DEEPEST_CAUSE = 16;

    private final RankFunction<T, R> function;
    private final StageAllgather allgather;

    StageRank(RankFunction<T, R> function, StageAllgather allgather) {
        this.function = function;
        this.allgather = allgather;
    }

    @Override
    public Iterator<R> call(Iterator<T> partition) throws Exception {
        TaskContext task = TaskContext.get();
        try (TaskKill kill = TaskKill.watch(task)) {
            try {
                return Iterator.single(run(task, kill, partition));
            } catch (Exception e) {
                if (isCausedByPeer(e)) {
                    kill.await(CAUSE_WAIT);
                }
                throw e;
            }
        }
    }

    private R run(TaskContext task, TaskKill kill, Iterator<T> partition) throws Exception {
        SparkEnv env = SparkEnv.get();
        int rank = task.partitionId();
        // Spark gives up an executor only after this long.
        String timeout = MemberSettings.networkTimeout(env.conf()).toSeconds() + "s";
        Yonder yonder = MemberSettings.start(
                env,
                Yonder.builder().allgather(rank, task.numPartitions(), mine -> allgather.exchange(rank, mine)),
                "stage-" + task.stageId(),
                Map.of("core.timeout", timeout, "core.cycleTimeout", CYCLE_TIMEOUT));
        try {
            kill.abandonOnKill(yonder);
            task.killTaskIfInterrupted();
            // A Dataset's own iterator fails unless hasNext comes before each next. A filter calls it.
            R result = function.call(yonder, CollectionConverters.asJava(partition.filter(_ -> true)));
            yonder.close();
            return result;
        } finally {
            yonder.abandon();
        }
    }

    private static boolean isCausedByPeer(Throwable failure) {
        return Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
                .limit(DEEPEST_CAUSE)
                .anyMatch(cause -> cause instanceof YonderException e && CAUSED_BY_PEER.contains(e.code()));
    }
}
