package dev.yonder.core.wireup;

import dev.yonder.control.JobKey;
import dev.yonder.core.collective.Regroup;
import dev.yonder.core.mesh.LocalMesh;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.net.InetAddress;
import java.util.List;
import java.util.Optional;

/** How a rank finds the others. */
public interface Wireup {
    /** What a rank needs before it can listen: its settings, with its place filled in, the job's key and its own address. */
    record Local(Settings settings, JobKey key, InetAddress address) {}

    Local local();

    /**
     * Sends this rank's entry, and returns all entries in rank order; or none, if a running job has welcomed the newcomer. Once, and
     * not after {@link #withdraw}.
     */
    List<String> exchange(JobEntry entry, Newcomer newcomer) throws IOException;

    /** Returns the way to those that want to join the running job, if it has one. */
    default Optional<Regroup.Newcomers> newcomers(LocalMesh mesh) {
        return Optional.empty();
    }

    /** In place of {@link #exchange}: tells the others, where it can, why this rank will not come. */
    default void withdraw(String reason) {}

    /** Any thread: says that this rank has stopped, or is out of its job. */
    default void abort() {}
}
