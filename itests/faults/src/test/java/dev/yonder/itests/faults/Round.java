package dev.yonder.itests.faults;

import java.io.Serializable;
import java.time.Duration;
import java.util.List;

/**
 * One loss of a rank under load.
 *
 * @param members the world ranks alive at its start
 * @param victim the number among them of the one that is lost
 * @param lockTarget the number of a survivor whose lock all contend for
 * @param frozen SIGSTOP if true, SIGKILL otherwise
 * @param delay the time from when all are at work to the signal
 */
record Round(
        String transport,
        List<Integer> members,
        int victim,
        int lockTarget,
        Moment moment,
        boolean frozen,
        Duration delay)
        implements Serializable {
    enum Moment {
        HOLDING_A_LOCK,
        MID_ACCUMULATE,
        MID_SWAP,
        MID_COLLECTIVE
    }

    int victimInWorld() {
        return members.get(victim);
    }

    List<Integer> survivors() {
        return Jobs.without(members, victimInWorld());
    }
}
