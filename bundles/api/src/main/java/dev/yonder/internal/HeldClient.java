package dev.yonder.internal;

import org.osgi.annotation.versioning.ProviderType;

/** What a domain's {@code PluginClient} offers to a typed client that keeps requests back. One thread at a time. */
@ProviderType
public interface HeldClient {
    /**
     * Until {@link #release()}, has the domain's stop run {@code finish}, and takes this client's commands during that stop.
     * Throws as a command would if the domain is not running.
     *
     * @param finish sends what is kept, waits for it, releases this, and throws what was lost; on a thread of the stop
     */
    void hold(Runnable finish);

    /** Says that nothing is left for the stop to send or to report. */
    void release();
}
