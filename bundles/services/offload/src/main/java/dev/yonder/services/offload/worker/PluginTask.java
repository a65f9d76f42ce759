package dev.yonder.services.offload.worker;

import dev.yonder.core.Fault;
import dev.yonder.core.Promise;
import dev.yonder.spi.offload.Plugin;

/** Something that waits for a plugin's thread. */
interface PluginTask {
    /** On the plugin's thread. */
    void run(Plugin plugin) throws Exception;

    /** Any thread: it threw or hung, or no plugin will run it. */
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
