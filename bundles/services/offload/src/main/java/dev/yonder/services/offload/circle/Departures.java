package dev.yonder.services.offload.circle;

import dev.yonder.ErrorCode;
import dev.yonder.control.ProcessId;
import dev.yonder.core.member.Cause;
import dev.yonder.core.member.Roster;
import dev.yonder.core.progress.Duty;
import dev.yonder.core.progress.Fault;
import java.util.function.IntConsumer;

/**
 * Fails the seats that a circle's links have given up. Each process finds out for itself, about the seats that it uses.
 * Under the role.
 */
final class Departures implements Duty {
    private final Circle.Seated circle;
    private final Roster roster;

    private final IntConsumer listener;

    Departures(Circle.Seated circle, IntConsumer listener) {
        this.circle = circle;
        this.roster = circle.roster();

        this.listener = listener;
    }

    @Override
    public int work(boolean thorough) {
        int work = 0;
        for (Roster.Suspicion suspicion; (suspicion = roster.suspicions().poll()) != null; work++) {
            if (!roster.hasFailed(suspicion.peer())) {
                fail(suspicion.peer(), suspicion.cause());
            }
        }
        return work;
    }

    private void fail(int seat, Cause cause) {
        if (cause == Cause.SILENT) {
            killIfItCouldWrite(seat);
        }
        String why =
                switch (cause) {
                    case EXITED, LEFT -> " has died or left";
                    case SILENT -> " was silent for longer than core.timeout";
                    default -> " has been cut off";
                };
        Fault fault = new Fault(ErrorCode.PEER_FAILED, roster.name(seat) + why, seat);
        roster.markEnded(seat);
        circle.routes().drain(seat);
        roster.markFailed(fault);
        circle.routes().fail(fault);
        listener.accept(seat);
    }

    /** A host is never killed: it maps no memory but its own. */
    private void killIfItCouldWrite(int seat) {
        ProcessId process = roster.identity(seat).process();
        if (!circle.layout().seat(seat).isHost()
                && circle.layout().hasMappedMemory()
                && roster.isNeighbour(seat)
                && process.pid() != ProcessHandle.current().pid()
                && process.isRunning()) {
            ProcessHandle.of(process.pid()).ifPresent(ProcessHandle::destroyForcibly);
        }
    }

    @Override
    public boolean arm() {
        return roster.suspicions().isEmpty();
    }
}
