package dev.yonder.spi.offload;

import java.util.List;
import org.osgi.annotation.versioning.ProviderType;

/**
 * This worker's membership of one domain. It is the same object for as long as the domain runs, so it can key a
 * plugin's state.
 */
@ProviderType
public interface Membership {
    /** {@return this worker as a member} */
    Member self();

    /** {@return all members by rising id} */
    List<Member> members();

    /**
     * Looks up a member, or throws {@code NOT_FOUND}.
     *
     * @param id the id that its host chose
     * @return the member
     */
    Member member(long id);
}
