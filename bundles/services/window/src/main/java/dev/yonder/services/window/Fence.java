package dev.yonder.services.window;

import dev.yonder.YonderException;
import dev.yonder.core.Context;
import dev.yonder.core.Fault;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A window's fence: a flush of every target, and then a barrier. The barrier carries a flag that says whether any rank
 * lost an operation. Only then do the ranks exchange their {@link LossReport}s, so that origin and target both throw.
 */
final class Fence {
    private static final String CALL = "Window.fence";

    private Fence() {}

    static void run(WindowState window) {
        window.epochs.checkFence();
        boolean synchronised = false;
        try {
            window.awaitOperations(window.peers, false);
            List<Fault> faults = barrier(window.context, window.losses.end(window.losses.ofFence));
            synchronised = true;
            if (faults != null) {
                Losses.throwAll(faults);
            }
        } finally {
            window.epochs.endFence(synchronised || window.context.isSound());
        }
    }

    /** Returns the faults that this rank must throw, or null if no rank lost an operation. */
    private static @Nullable List<Fault> barrier(Context context, LossReport lost) {
        try {
            return context.barrier(CALL, !lost.isEmpty()) ? exchangeReports(context, lost) : null;
        } catch (YonderException e) {
            lost.unseen().forEach(fault -> e.addSuppressed(fault.exception()));
            throw e;
        }
    }

    private static List<Fault> exchangeReports(Context context, LossReport lost) {
        List<Fault> faults = new ArrayList<>(lost.unseen());
        context.allgatherReports(CALL, lost.encode()).forEach((origin, report) -> {
            Fault fault = LossReport.decode(context, origin, ByteBuffer.wrap(report));
            if (fault != null && origin != context.rank()) {
                faults.add(fault);
            }
        });
        return faults;
    }
}
