package dev.yonder.internal;

import org.osgi.annotation.versioning.ProviderType;

/** What a domain's {@code PluginClient} offers to a typed client that buffers requests. One thread at a time. */
@ProviderType
public interface HeldClient {
    /**
     * Until {@link #release()}, makes the domain's stop run {@code finish}, and accepts this client's commands during
     * that stop. Throws as a command would if the domain is not running.
     *
     * @param finish sends the buffered requests, waits for them, calls {@link #release()}, and throws if any failed;
     *     runs on a thread of the stop
     */
    void hold(Runnable finish);

    /** Called when nothing is left for the stop to send or to report. */
    void release();
}
