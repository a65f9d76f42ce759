package dev.yonder.services.offload.worker;

import dev.yonder.core.Fault;
import dev.yonder.core.Promise;
import dev.yonder.spi.offload.Plugin;

/** A command or another call that is queued for a plugin's thread. */
interface PluginTask {
    /** The plugin's thread calls this. */
    void run(Plugin plugin) throws Exception;

    /** Ends a task that threw or hung, or that no plugin will run. Any thread may call this. */
    void fail(Fault fault);

    /** The code of a {@link Call}. */
    interface Body {
        void run(Plugin plugin) throws Exception;
    }

    /** A task that is not a command, such as a call of {@code open} or {@code onMemberFailed}. */
    record Call(Body body, Promise<Boolean> result) implements PluginTask {
        @Override
        public void run(Plugin plugin) throws Exception {
            body.run(plugin);
            result.complete(true);
        }

        @Override
        public void fail(Fault fault) {
            result.fail(fault);
        }
    }
}
