package dev.yonder.control.offload;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The launcher's jars, found by {@link java.util.ServiceLoader} where they are on the class path. */
public interface ServiceRuntime {
    /** The main class of a local service. It takes its folder and its first worker id, and reports its address. */
    String LOCAL_SERVICE = "dev.yonder.launcher.service.LocalService";

    /** The file with the key, in a service's folder. */
    String KEY_FILE = "key";

    /** The prefix of the line in which a child reports to its parent. Its JVM and agents may print others. */
    String REPORT = "yonder-report ";

    /** Waits for a child's report, and passes its other lines to standard error. Empty if it ends without one. */
    static Optional<String> awaitReport(Process child) throws IOException {
        try (BufferedReader out = child.inputReader(UTF_8)) {
            for (String line = out.readLine(); line != null; line = out.readLine()) {
                if (line.contains(REPORT)) {
                    return Optional.of(line.substring(line.indexOf(REPORT) + REPORT.length()));
                }
                System.err.println(line);
            }
            return Optional.empty();
        }
    }

    /** Returns the JVM's options, the class path among them. */
    List<String> jvmOptions();

    /** Removes from a child's environment the variables that would make it a rank of its parent's job. */
    static void forgetJob(Map<String, String> environment) {
        environment.keySet().removeIf(name -> name.matches("YONDER_(RANK|SIZE|ROOT|KEY_FILE|JOB)|PMIX_.*"));
    }
}
