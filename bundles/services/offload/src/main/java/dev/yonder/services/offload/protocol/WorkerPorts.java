package dev.yonder.services.offload.protocol;

import dev.yonder.core.Port;

/** The ports that a worker opens in each of its meshes. Each receives calls. */
public final class WorkerPorts {
    /** Takes a {@link CommandEnvelope}, and replies with the plugin's answer. */
    public static final long COMMANDS = Port.FIRST_FIXED;

    /** Takes an empty body, and replies with a {@link PluginList}. */
    public static final long PLUGINS = Port.FIRST_FIXED + 1;

    /** Takes an empty body. Replies once each of the caller's commands has ended, is kept or forwarded, or has timed out. */
    public static final long AWAIT_COMMANDS = Port.FIRST_FIXED + 2;

    private WorkerPorts() {}
}
