package dev.yonder.services.dpu;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.dpu.CallbackFlag;
import dev.yonder.dpu.DpuCallback;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Turns a callback into steps. */
final class Callbacks {
    private Callbacks() {}

    static List<Step> steps(AbstractGroup group, DpuCallback callback, List<CallbackFlag> flags) {
        Objects.requireNonNull(callback, "callback");
        if (flags.contains(CallbackFlag.SINGLE_CALL)) {
            return meeting(group, callback, DpuCallback.ALL_RANKS, flags);
        }
        return group.parts().stream()
                .flatMap(part -> meeting(part.group(), callback, part.queue().rank, flags).stream())
                .toList();
    }

    private static List<Step> meeting(
            AbstractGroup group, DpuCallback callback, int rankIndex, List<CallbackFlag> flags) {
        boolean blocking = !flags.contains(CallbackFlag.NONBLOCKING);
        List<RankQueue> held = blocking ? group.queues() : List.of();
        return new RankRendezvous(
                        group.queues(),
                        flags.contains(CallbackFlag.PARALLEL),
                        blocking,
                        group.allocation.threads,
                        work -> {
                            Runnable call = () -> call(callback, group, rankIndex, held);
                            if (work.place == DpuRequest.AT_ONCE) {
                                call.run();
                            } else {
                                new RunningCallback(work, group.queues().size(), held).run(call);
                            }
                        })
                .steps();
    }

    private static void call(DpuCallback callback, AbstractGroup group, int rankIndex, List<RankQueue> held) {
        List<RankQueue.@Nullable Hold> outer = new ArrayList<>();
        RunningCallback running = Objects.requireNonNull(RunningCallback.current());
        held.forEach(queue -> outer.add(queue.swapHold(new RankQueue.Hold(running, new PreparedBuffers()))));
        try {
            callback.call(group, rankIndex);
        } catch (YonderException e) {
            throw e;
        } catch (Exception | Error e) {
            YonderException failure = new YonderException(ErrorCode.HANDLER_FAILED, "a DPU callback threw " + e);
            failure.initCause(e);
            throw failure;
        } finally {
            for (int i = 0; i < held.size(); i++) {
                held.get(i).swapHold(outer.get(i));
            }
        }
    }
}
