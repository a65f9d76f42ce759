package dev.yonder.core.wireup;

import dev.yonder.control.JobKey;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.net.InetAddress;
import java.util.List;

/** How a rank finds the others. */
public interface Wireup {
    /** What a rank needs before it can listen: its settings, with its place filled in, the job's key and its own address. */
    record Local(Settings settings, JobKey key, InetAddress address) {}

    Local local();

    /** Sends this rank's entry, and returns all entries in rank order. Once, and not after {@link #withdraw}. */
    List<String> exchange(String entry) throws IOException;

    /** In place of {@link #exchange}: tells the others, where it can, why this rank will not come. */
    default void withdraw(String reason) {}

    /** Any thread: says that this rank has stopped. */
    default void abort() {}
}
