package dev.yonder.core.failure;

import dev.yonder.core.member.Member;
import java.util.function.IntConsumer;

/** The other processes on this host, as the failure detector sees them. The caller holds the progress lock. */
public interface Processes extends AutoCloseable {
    /** Watches a member's process, unless it does already. Returns false if that has ended. */
    boolean watch(int serial, Member member);

    /**
     * Reports each watched member whose process has ended, once.
     *
     * @param tick whether to make the checks that are too slow for every thorough progress cycle
     */
    void pollExits(boolean tick, IntConsumer exited);

    /** Kills a watched member's process. Returns false if it cannot. */
    boolean kill(int serial);

    @Override
    void close();
}
