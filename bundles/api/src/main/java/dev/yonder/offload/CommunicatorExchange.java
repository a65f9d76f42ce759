package dev.yonder.offload;

import dev.yonder.Communicator;
import java.lang.foreign.MemorySegment;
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
        FutureTask<Boolean> round = new FutureTask<>(() -> communicator.allgather(source, destination), true);
        Thread.ofPlatform().daemon().name("yonder-exchange").start(round);
        return () -> {
            if (round.state() == Future.State.FAILED) {
                throw round.exceptionNow() instanceof RuntimeException failure
                        ? failure
                        : new IllegalStateException(round.exceptionNow());
            }
            return round.state() == Future.State.SUCCESS;
        };
    }
}
