package dev.yonder.core.wireup;

import dev.yonder.control.JobKey;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.net.InetAddress;
import java.util.List;

/** How a rank finds the others. What it needs before it can listen is known from the start. */
public interface Wireup {
    /** Returns the settings, with the rank's place filled in. */
    Settings settings();

    JobKey key();

    /** Returns the address to listen on. */
    InetAddress address();

    /** Sends this rank's entry, and returns all entries in rank order. Once, and not after {@link #withdraw}. */
    List<String> exchange(String entry) throws IOException;

    /** In place of {@link #exchange}: tells the others, where it can, why this rank will not come. */
    default void withdraw(String reason) {}

    /** Any thread: says that this rank has stopped. */
    default void abort() {}
}
