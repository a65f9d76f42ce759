package dev.yonder.spi.offload;

import dev.yonder.YonderException;
import org.jspecify.annotations.Nullable;
import org.osgi.annotation.versioning.ConsumerType;

/**
 * Code that runs commands in a worker. A bundle registers one as an OSGi service, and names it and the version of its
 * commands in its manifest: {@code Yonder-Plugin: counter;version=1}.
 *
 * <p>All calls are made on one thread, the plugin thread, which does not hold the progress lock. A call that throws
 * fails only its command. One that has not returned within {@code offload.timeout} is interrupted, and the plugin's
 * commands fail until it does or the plugin is updated.
 */
@ConsumerType
public interface Plugin {
    /** The manifest header that names a bundle's plugin. */
    String HEADER = "Yonder-Plugin";

    /**
     * Called first. If it throws, the predecessor goes on serving, and the arrays, collections, maps and atomic variables
     * in the state are put back as they were, at any depth. Change nothing else of it before the last step that can fail.
     *
     * @param context the worker, for as long as the plugin is open
     * @param state what the predecessor handed over, or null
     * @throws Exception to refuse to serve
     */
    default void open(PluginContext context, @Nullable Object state) throws Exception {}

    /**
     * Takes a command, and ends it now or later. A {@link YonderException} reaches the client with its code.
     *
     * @param command owned by the plugin, with its bytes, until it is completed or failed
     * @throws Exception to fail the command
     */
    void execute(Command command) throws Exception;

    /**
     * Called when a member that this worker has used has died or left.
     *
     * @param domain this worker's membership of that domain
     * @param member the one that has gone
     */
    default void onMemberFailed(Membership domain, Member member) {}

    /**
     * Called when this worker is leaving a domain. Its buffers still work; afterwards its unfinished commands fail.
     *
     * @param domain this worker's membership of that domain
     */
    default void onDomainStopped(Membership domain) {}

    /**
     * {@return the state for a successor, or null} Called once every command has ended, been forwarded or been kept.
     * The state may hold objects of the JDK and of Yonder, kept commands among them, but none of this bundle's classes.
     * If it is null, kept commands fail with {@code BACKEND_GONE}. If the successor cannot open, this plugin continues
     * to serve. Its own threads must leave the state alone until its next call.
     */
    default @Nullable Object handOver() {
        return null;
    }

    /** Called last: ends the plugin's threads and frees what it has not handed over. */
    default void close() {}
}
