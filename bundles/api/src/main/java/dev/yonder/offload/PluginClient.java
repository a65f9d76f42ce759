package dev.yonder.offload;

import dev.yonder.Request;
import dev.yonder.YonderException;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.osgi.annotation.versioning.ProviderType;

/**
 * Sends commands to one plugin of one worker. A thread's commands reach the plugin in order and once, through swaps of
 * transports and of the plugin; they may end in any order. Thread-safe, and needs no closing.
 */
@ProviderType
public interface PluginClient {
    /** The most that a command or its answer holds. */
    int MAX_BYTES = 16 << 20;

    /**
     * Copies a command and sends it. The request gives the plugin's answer, or fails with the plugin's code, with
     * {@code HANDLER_FAILED} if it threw, or with {@code TIMEOUT} if it hung.
     *
     * @param command the caller's again at once
     * @return the request for the answer
     * @throws YonderException {@code LIMIT_EXCEEDED} past {@link #MAX_BYTES} or {@link #maxTasks()}; nothing was sent
     */
    Request<byte[]> submit(byte[] command);

    /**
     * As {@link #submit(byte[])}, for a typed client. The decoder runs on each thread that asks for the value.
     *
     * @param <T> the value
     * @param command the caller's again at once
     * @param decoder turns the answer into the value
     * @return the request for the answer
     */
    default <T extends @Nullable Object> Request<T> submit(byte[] command, Function<byte[], T> decoder) {
        return new DecodedRequest<>(submit(command), decoder);
    }

    /** {@return how many commands this host may have in flight to the worker, over all its plugins} */
    int maxTasks();
}
