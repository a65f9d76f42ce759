package dev.yonder.spark;

import java.io.Serializable;
import java.security.GeneralSecurityException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.spark.SparkEnv;
import org.apache.spark.rpc.RpcTimeout;
import org.apache.spark.util.RpcUtils;
import scala.Tuple2;
import scala.concurrent.duration.FiniteDuration;
import scala.reflect.ClassTag;

/**
 * The allgather by which a stage's ranks join, through an {@link AllgatherEndpoint}. Spark's own sleeps for a second in each call.
 * The blocks lead to the job's key, so they are encrypted, whatever Spark does with its messages.
 */
final class StageAllgather implements Serializable {
    private static final long serialVersionUID = 1;
    private static final String TIMEOUT = "spark.barrier.sync.timeout";

    private final String endpoint;
    private final byte[] salt;

    StageAllgather(String endpoint, byte[] salt) {
        this.endpoint = endpoint;
        this.salt = salt;
    }

    /** Returns every rank's bytes. An interrupt ends the wait. */
    List<byte[]> exchange(int rank, byte[] mine) throws GeneralSecurityException {
        SparkEnv env = SparkEnv.get();
        byte[] key = Keys.derive(Keys.secretOf(env), salt);
        long seconds = env.conf().getTimeAsSeconds(TIMEOUT, "365d");
        byte[][] blocks = RpcUtils.makeDriverRef(endpoint, env.conf(), env.rpcEnv())
                .askSync(
                        new Tuple2<>(rank, Keys.encrypt(key, mine)),
                        new RpcTimeout(new FiniteDuration(seconds, TimeUnit.SECONDS), TIMEOUT),
                        ClassTag.apply(byte[][].class));
        List<byte[]> all = new ArrayList<>();
        for (byte[] block : blocks) {
            all.add(Keys.decrypt(key, block));
        }
        return all;
    }
}
