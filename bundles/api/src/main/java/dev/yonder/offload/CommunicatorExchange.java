package dev.yonder.offload;

import dev.yonder.Communicator;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;

/** Runs each allgather on a thread of its own. */
final class CommunicatorExchange implements Exchange {
    private final Communicator communicator;

    CommunicatorExchange(Communicator communicator) {
        this.communicator = communicator;
    }

    @Override
    public int size() {
        return communicator.size();
    }

    @Override
    public int index() {
        return communicator.rank();
    }

    @Override
    public Round allgather(MemorySegment source, MemorySegment destination) {
        // The thread has copies, since it outlives a round that is abandoned.
        MemorySegment mine = MemorySegment.ofArray(source.toArray(ValueLayout.JAVA_BYTE));
        MemorySegment all = MemorySegment.ofArray(new byte[Math.toIntExact(destination.byteSize())]);
        FutureTask<Boolean> round = new FutureTask<>(() -> communicator.allgather(mine, all), true);
        Thread.ofPlatform().daemon().name("yonder-exchange").start(round);
        return () -> {
            Future.State state = round.state();
            if (state == Future.State.FAILED) {
                throw round.exceptionNow() instanceof RuntimeException failure
                        ? failure
                        : new IllegalStateException(round.exceptionNow());
            }
            if (state == Future.State.SUCCESS) {
                destination.copyFrom(all);
            }
            return state == Future.State.SUCCESS;
        };
    }
}
