package dev.yonder.offload.plugins;

import dev.yonder.Request;
import dev.yonder.offload.PluginClient;
import dev.yonder.offload.Worker;
import java.nio.ByteBuffer;

/** The client of {@code loopback}, which answers with what it is sent. */
public final class Loopback {
    private final PluginClient client;

    private Loopback(PluginClient client) {
        this.client = client;
    }

    /**
     * {@return a client of a worker's plugin} Throws as {@link Worker#plugin} does.
     *
     * @param worker one that has the plugin
     */
    public static Loopback of(Worker worker) {
        return new Loopback(worker.plugin("loopback", 1));
    }

    /**
     * Sends a value to the worker and back.
     *
     * @param value any number
     * @return the request for the same value
     */
    public Request<Long> echoAsync(long value) {
        return client.submit(
                ByteBuffer.allocate(Long.BYTES).putLong(value).array(),
                answer -> ByteBuffer.wrap(answer).getLong());
    }
}
