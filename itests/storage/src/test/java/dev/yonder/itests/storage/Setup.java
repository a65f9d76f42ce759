package dev.yonder.itests.storage;

import dev.yonder.harness.Job;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;

/**
 * A job of one rank on one backend.
 *
 * @param backend the name that must serve
 * @param library what the hipfile backend loads; empty for the usual
 * @param onGpu whether the tests' buffers are GPU memory
 * @param inMemory whether the tests' files are on tmpfs, and the rank has {@code /proc/modules}
 */
record Setup(String backend, String library, boolean onGpu, boolean inMemory) implements Serializable {
    /** A test's body, which runs in the rank. It may capture only serialisable values. */
    interface Check extends Serializable {
        void run(Kit kit) throws Exception;
    }

    Job start(String... more) {
        return startBehind(Tools.ownMounts(inMemory), more);
    }

    /** The rank has as little direct memory as a buildpack gives it. */
    Job startBehind(List<String> wrapper, String... more) {
        List<String> options = new ArrayList<>(
                List.of("--set", "storage.backend=" + backend, "--jvm-option=-XX:MaxDirectMemorySize=10M"));
        if (!library.isEmpty()) {
            options.addAll(List.of("--set", "storage.hipfile.library=" + library));
        }
        options.addAll(List.of(more));
        return Job.startBehind(wrapper, 1, options.toArray(String[]::new));
    }

    void run(Job job, Check check) {
        Setup setup = this;
        job.on(0, rank -> {
            try (Kit kit = new Kit(setup, rank)) {
                check.run(kit);
            }
        });
    }
}
