package dev.yonder.control.offload;

import java.util.List;
import java.util.Map;

/** The launcher's jars, found by {@link java.util.ServiceLoader} where they are on the class path. */
public interface ServiceRuntime {
    /** The main class of a local service. It takes its folder and its first worker id, and prints its address. */
    String LOCAL_SERVICE = "dev.yonder.launcher.offload.LocalService";

    /** The file with the key, in a service's folder. */
    String KEY_FILE = "key";

    /** Returns the JVM's options, the class path among them. */
    List<String> jvmOptions();

    /** Takes out of a child's environment what would make it a rank of its parent's job. */
    static void forgetJob(Map<String, String> environment) {
        environment.keySet().removeIf(name -> name.matches("YONDER_(RANK|SIZE|ROOT|KEY_FILE|JOB)|PMIX_.*"));
    }
}
