package dev.yonder.spi.offload;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import java.util.Optional;
import org.osgi.annotation.versioning.ProviderType;

/** One command. Any thread may complete or fail it. The first completion counts, and later ones do nothing. */
@ProviderType
public interface Command {
    /** {@return its bytes, which the plugin owns and may keep and change} */
    byte[] bytes();

    /**
     * {@return its sequence number, from 1, among the commands that its host has submitted to this plugin through this
     * domain or worker; 0 if a plugin sent it} A gap is a command that failed before it got here.
     */
    long number();

    /**
     * {@return the domain through which it came} Throws {@code WRONG_STATE}, which fails the client's request, if it
     * came through none.
     */
    Membership domain();

    /** {@return the member whose plugin sent it, or nothing if a host did} */
    Optional<Member> sender();

    /**
     * {@return whether it came from the host that gave this worker to the domain, or from a host outside any domain}
     */
    boolean isFromOwnHost();

    /**
     * Ends it with an answer, which is copied, of at most {@link dev.yonder.offload.PluginClient#MAX_BYTES}.
     *
     * @param answer the caller's again at once
     * @throws YonderException {@code LIMIT_EXCEEDED} past that, and the command stays open
     */
    void complete(byte[] answer);

    /** Ends it with an empty answer. */
    default void complete() {
        complete(new byte[0]);
    }

    /**
     * Ends it with a failure.
     *
     * @param code the kind of failure
     * @param text the cause and the values, in words
     */
    void fail(ErrorCode code, String text);

    /** {@return whether it has ended, perhaps because its client has gone} */
    boolean isDone();

    /** Marks it as waiting for later commands, so an update does not wait for it. See {@link Plugin#handOver()}. */
    void keep();

    /**
     * Sends a command to the same plugin of a member, and ends this one as that one ends, through any update.
     *
     * @param member one of {@link #domain()}
     * @param command copied at the call
     */
    void forward(Member member, byte[] command);

    /**
     * Sends a command to the same plugin of a member, and fails this one if that one fails.
     *
     * @param member one of {@link #domain()}
     * @param command copied at the call
     */
    void tell(Member member, byte[] command);
}
