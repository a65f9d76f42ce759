package dev.yonder.services.offload.circle;

import dev.yonder.ErrorCode;
import dev.yonder.control.process.ProcessId;
import dev.yonder.core.member.FailureCause;
import dev.yonder.core.member.PeerTable;
import dev.yonder.core.Fault;
import dev.yonder.core.progress.ProgressTask;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.IntConsumer;

/**
 * Fails the seats that a circle's links have given up. Each process finds out for itself, about the seats that it uses.
 * Under the role.
 */
final class Departures implements ProgressTask {
    private final Circle.Seated circle;
    private final PeerTable roster;

    private final IntConsumer listener;

    /** Workers that may still write to mapped memory, so that their locks stay their own until they have exited. */
    private final Set<Integer> lingering = new HashSet<>();

    Departures(Circle.Seated circle, IntConsumer listener) {
        this.circle = circle;
        this.roster = circle.roster();

        this.listener = listener;
    }

    @Override
    public int work(boolean thorough) {
        int work = 0;
        for (PeerTable.Suspicion suspicion; (suspicion = roster.suspicions().poll()) != null; work++) {
            if (!roster.hasFailed(suspicion.peer()) && !lingering.contains(suspicion.peer())) {
                judge(suspicion.peer(), suspicion.cause());
            }
        }
        return work;
    }

    /** A worker that is killed counts as failed once it has exited, so whoever hears of that may reuse the buffers. */
    private void judge(int seat, FailureCause cause) {
        if (cause == FailureCause.EXITED || cause == FailureCause.LEFT || !couldWrite(seat)) {
            roster.markEnded(seat);
            fail(seat, cause);
            return;
        }
        lingering.add(seat);
        if (cause == FailureCause.SILENT && kill(seat)) {
            circle.engine().tickSoon();
        } else {
            fail(seat, cause);
        }
    }

    @Override
    public void tick(long elapsedNs) {
        for (int seat : List.copyOf(lingering)) {
            if (!roster.identity(seat).process().isRunning()) {
                lingering.remove(seat);
                roster.markEnded(seat);
                if (!roster.hasFailed(seat)) {
                    fail(seat, FailureCause.SILENT);
                }
            } else if (!roster.hasFailed(seat)) {
                circle.engine().tickSoon();
            }
        }
    }

    private void fail(int seat, FailureCause cause) {
        String why =
                switch (cause) {
                    case EXITED, LEFT -> " has died or left";
                    case SILENT -> " was silent for longer than core.timeout";
                    default -> " has been cut off";
                };
        Fault fault = new Fault(ErrorCode.PEER_FAILED, roster.name(seat) + why, seat);
        circle.routes().drain(seat);
        roster.markFailed(fault);
        circle.routes().fail(fault);
        listener.accept(seat);
    }

    /** A host is never killed: it maps no memory but its own. */
    private boolean couldWrite(int seat) {
        ProcessId process = roster.identity(seat).process();
        return !circle.layout().seat(seat).isHost()
                && circle.layout().hasMappedMemory()
                && roster.isNeighbour(seat)
                && process.pid() != ProcessHandle.current().pid()
                && process.isRunning();
    }

    private boolean kill(int seat) {
        return ProcessHandle.of(roster.identity(seat).process().pid())
                .map(ProcessHandle::destroyForcibly)
                .orElse(false);
    }

    @Override
    public boolean arm() {
        return roster.suspicions().isEmpty();
    }
}
