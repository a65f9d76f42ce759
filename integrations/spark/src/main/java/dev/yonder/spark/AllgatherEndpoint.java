package dev.yonder.spark;

import java.util.ArrayList;
import java.util.List;
import org.apache.spark.rpc.RpcCallContext;
import org.apache.spark.rpc.RpcEnv;
import org.apache.spark.rpc.ThreadSafeRpcEndpoint;
import scala.PartialFunction;
import scala.Tuple2;
import scala.runtime.BoxedUnit;

/**
 * The driver's side of a {@link StageAllgather}. It answers all ranks once each has sent its block. Spark delivers one message at a
 * time, and never retries a barrier stage that ends a job.
 */
final class AllgatherEndpoint implements ThreadSafeRpcEndpoint {
    private final RpcEnv rpcEnv;
    private final byte[][] blocks;
    private final List<RpcCallContext> waiting = new ArrayList<>();

    private AllgatherEndpoint(RpcEnv rpcEnv, int size) {
        this.rpcEnv = rpcEnv;
        blocks = new byte[size][];
    }

    /** The caller stops it. */
    static AllgatherEndpoint open(RpcEnv rpcEnv, String name, int size) {
        AllgatherEndpoint endpoint = new AllgatherEndpoint(rpcEnv, size);
        rpcEnv.setupEndpoint(name, endpoint);
        return endpoint;
    }

    @Override
    public RpcEnv rpcEnv() {
        return rpcEnv;
    }

    @Override
    public PartialFunction<Object, BoxedUnit> receiveAndReply(RpcCallContext caller) {
        return PartialFunction.fromFunction(message -> {
            Tuple2<?, ?> rankAndBlock = (Tuple2<?, ?>) message;
            blocks[(Integer) rankAndBlock._1()] = (byte[]) rankAndBlock._2();
            waiting.add(caller);
            if (waiting.size() == blocks.length) {
                byte[][] all = blocks.clone();
                waiting.forEach(rank -> rank.reply(all));
                waiting.clear();
            }
            return BoxedUnit.UNIT;
        });
    }
}
