package dev.yonder.spark;

import dev.yonder.ErrorCode;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.SecurityManager;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import scala.Tuple2;

/** Starts members in an executor, with the settings that follow from Spark's. */
final class MemberSettings {
    /** The flag that Yonder needs beyond those that Spark gives its JVMs. */
    static final String JVM_FLAG = "--add-opens=java.base/jdk.internal.misc=ALL-UNNAMED";

    static final String EXECUTOR_OPTIONS = "spark.executor.extraJavaOptions";

    private static final String PREFIX = "spark.yonder.";
    private static final String SPARK_RELEASE = "4.3";
    private static final String ENCRYPT = "core.encrypt";
    private static final String INTERFACE = "job.interface";
    private static final List<String> OPEN_JOB_KEYS = List.of(INTERFACE, "job.quorum");

    private MemberSettings() {}

    /** Spark's classes that this module extends change between releases. */
    static void requireSupported(String sparkVersion) {
        if (!sparkVersion.startsWith(SPARK_RELEASE + ".")) {
            throw new YonderException(
                    ErrorCode.UNSUPPORTED,
                    "yonder-spark needs Spark " + SPARK_RELEASE + ", but this is Spark " + sparkVersion);
        }
    }

    static Duration networkTimeout(SparkConf conf) {
        return Duration.ofSeconds(conf.getTimeAsSeconds("spark.network.timeout", "120s"));
    }

    /**
     * Starts a member.
     *
     * @param role follows the application's id in the job's name
     * @param defaults the settings that {@code spark.yonder.KEY} overrides
     */
    static Yonder start(SparkEnv env, Yonder.Builder builder, String role, Map<String, String> defaults)
            throws IOException {
        requireJvmFlag(env);
        Map<String, String> settings = new HashMap<>(defaults);
        settings.putAll(given(env.conf()));
        if (!settings.containsKey(INTERFACE)) {
            InetAddress own =
                    InetAddress.getByName(env.blockManager().blockManagerId().host());
            // Behind address translation, Spark's host is not one of this machine's addresses.
            if (!own.isLoopbackAddress() && NetworkInterface.getByInetAddress(own) != null) {
                settings.put(INTERFACE, own.getHostAddress() + "/" + own.getAddress().length * Byte.SIZE);
            }
        }
        SecurityManager security = env.securityManager();
        if (security.isEncryptionEnabled() || security.isSslRpcEnabled()) {
            String wanted = settings.put(ENCRYPT, "all");
            if (wanted != null && !wanted.equalsIgnoreCase("all")) {
                throw invalid(PREFIX + ENCRYPT + " is '" + wanted
                        + "', but Spark's settings ask for network encryption, so it can only be 'all'");
            }
        }
        settings.forEach(builder::set);
        return builder.set("job.name", env.conf().getAppId() + "-" + role).start();
    }

    private static Map<String, String> given(SparkConf conf) {
        Map<String, String> given = new HashMap<>();
        for (Tuple2<String, String> setting : conf.getAllWithPrefix(PREFIX)) {
            String key = setting._1();
            if (key.startsWith("job.") && !OPEN_JOB_KEYS.contains(key)) {
                throw invalid(
                        PREFIX + key + " cannot be set, since Spark places the members; of the job's settings, only "
                                + String.join(" and ", OPEN_JOB_KEYS) + " can");
            } else if (!(PREFIX + key).equals(YonderShuffleManager.ENABLED)) {
                given.put(key, setting._2().strip());
            }
        }
        return given;
    }

    private static void requireJvmFlag(SparkEnv env) {
        if (!Object.class.getModule().isExported("jdk.internal.misc", MemberSettings.class.getModule())) {
            throw new YonderException(
                    ErrorCode.UNSUPPORTED,
                    env.executorId().equals("driver")
                            ? "a local master runs tasks in the driver, so add " + JVM_FLAG
                                    + " to its JVM's options, as with --driver-java-options"
                            : "set spark.plugins=" + YonderPlugin.class.getName() + ", or add " + JVM_FLAG + " to "
                                    + EXECUTOR_OPTIONS);
        }
    }

    private static YonderException invalid(String message) {
        return new YonderException(ErrorCode.INVALID_ARGUMENT, message);
    }
}
