package dev.yonder.core.progress;

import dev.yonder.core.Completion;
import dev.yonder.core.Fault;
import dev.yonder.core.Progress;
import java.lang.ref.WeakReference;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Where a blocking call finds its result. Each thread reuses one, so such calls allocate nothing. */
public final class ResultCell implements Completion {
    /** Weak, so that an application's threads do not keep this bundle's classes. */
    private static final ThreadLocal<WeakReference<ResultCell>> CELLS = new ThreadLocal<>();

    private final AtomicBoolean ended = new AtomicBoolean(true);
    private long result;
    private @Nullable Fault fault;

    private ResultCell() {}

    /** Returns the calling thread's cell, empty. */
    public static ResultCell take() {
        WeakReference<ResultCell> known = CELLS.get();
        ResultCell cell = known == null ? null : known.get();
        if (cell == null || !cell.ended.get()) {
            cell = new ResultCell();
            CELLS.set(new WeakReference<>(cell));
        }
        cell.fault = null;
        cell.ended.setPlain(false);
        return cell;
    }

    @Override
    public void succeed(long value) {
        result = value;
        ended.setRelease(true);
    }

    @Override
    public void fail(Fault failure) {
        fault = failure;
        ended.setRelease(true);
    }

    /** Waits, ignoring interrupts, and returns the result or throws the failure. */
    public long await(ProgressEngine engine, Progress.Blocker blocker) {
        for (int idle = 0, busy = 0; !ended.get(); ) {
            idle = engine.help(idle);
            if (idle == Progress.PARK || (idle == 0 && ++busy == Progress.BUSY_CYCLES)) {
                engine.await(ended::get, Progress.FOREVER, false, blocker);
            }
        }
        if (fault != null) {
            throw fault.exception();
        }
        return result;
    }
}
