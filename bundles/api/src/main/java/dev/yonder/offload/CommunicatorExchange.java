package dev.yonder.offload;

import dev.yonder.Communicator;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.concurrent.FutureTask;

/** Runs each allgather on a thread of its own. */
record CommunicatorExchange(Communicator communicator) implements Exchange {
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
        return () -> switch (round.state()) {
            case RUNNING, CANCELLED -> false;
            case FAILED ->
                throw round.exceptionNow() instanceof RuntimeException failure
                        ? failure
                        : new IllegalStateException(round.exceptionNow());
            case SUCCESS -> {
                destination.copyFrom(all);
                yield true;
            }
        };
    }
}
