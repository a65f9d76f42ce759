package dev.yonder.services.offload.worker;

import dev.yonder.core.Fault;
import dev.yonder.spi.offload.Plugin;

/** Something that waits for a plugin's thread. */
interface PluginTask {
    /** On the plugin's thread. */
    void run(Plugin plugin) throws Exception;

    /** Any thread: it threw or hung, or no plugin will run it. */
    void fail(Fault fault);
}
