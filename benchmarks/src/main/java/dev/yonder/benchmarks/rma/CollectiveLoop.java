package dev.yonder.benchmarks.rma;

import dev.yonder.Communicator;
import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import dev.yonder.benchmarks.rma.Workload.Kind;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;

/**
 * A {@link Workload} of collectives or messages, on heap buffers of doubles. Element i of rank r's source is i + r, except
 * the first of a block, which is the step. Each step checks that stamp, and the end checks the rest.
 */
final class CollectiveLoop extends Loop implements Trial {
    private final Kind kind;
    private final Communicator world;
    private final int rank;
    private final int size;
    private final double[] sent;
    private final double[] received;
    private final MemorySegment source;
    private final MemorySegment destination;

    CollectiveLoop(Communicator world, Workload workload) {
        kind = workload.kind();
        this.world = world;
        rank = world.rank();
        size = world.size();
        sent = new double[workload.bytes() / Double.BYTES];
        received = new double[sent.length];
        Arrays.setAll(sent, i -> i + rank);
        Arrays.fill(received, -1);
        source = MemorySegment.ofArray(sent);
        destination = MemorySegment.ofArray(received);
    }

    @Override
    public Pattern pattern() {
        return switch (kind) {
            case BARRIER -> this::runBarrier;
            case ALLREDUCE_ONE -> this::runAllreduceOne;
            case ROUND_TRIP -> this::runRoundTrip;
            case ALLREDUCE -> this::runAllreduce;
            case BROADCAST -> this::runBroadcast;
            case ALLTOALL -> this::runAlltoall;
            default -> throw new IllegalArgumentException(kind + " needs a window");
        };
    }

    @Override
    public List<Loop> loops() {
        return List.of(this);
    }

    @Override
    public void beginRound() {
        world.barrier();
    }

    @Override
    public void endRound(long nanos) {
        world.barrier();
    }

    @Override
    public String finish() {
        check();
        return world.transportTo((rank + 1) % size);
    }

    /** The small steps leave nothing that they have not checked. */
    @Override
    public void check() {
        int block = sent.length / size;
        for (int i = 1; i < received.length; i++) {
            if (kind == Kind.ALLREDUCE) {
                require(received[i], (long) i * size + rankSum());
            } else if (kind == Kind.BROADCAST) {
                require(rank == 0 ? sent[i] : received[i], i);
            } else if (kind == Kind.ALLTOALL && i % block != 0) {
                require(received[i], (long) rank * block + i % block + i / block);
            }
        }
    }

    private static void require(double actual, long expected) {
        Workload.require((long) actual, expected);
    }

    /** Returns the sum of the ranks' numbers. */
    private long rankSum() {
        return size * (size - 1L) / 2;
    }

    private void runBarrier(long first, long end) {
        for (long step = first; step < end; step++) {
            world.barrier();
        }
    }

    private void runAllreduceOne(long first, long end) {
        for (long step = first; step < end; step++) {
            require(world.allreduce((double) (step + rank), ReduceOp.SUM), step * size + rankSum());
        }
    }

    private void runRoundTrip(long first, long end) {
        for (long step = first; step < end; step++) {
            sent[0] = (double) step;
            if (rank == 0) {
                world.send(source, 1, 0);
                world.receive(destination, 1, 0);
            } else {
                world.receive(destination, 0, 0);
                world.send(source, 0, 0);
            }
            require(received[0], step);
        }
    }

    private void runAllreduce(long first, long end) {
        for (long step = first; step < end; step++) {
            sent[0] = (double) step;
            world.allreduce(source, destination, DataType.FLOAT64, ReduceOp.SUM);
            require(received[0], step * size);
        }
    }

    private void runBroadcast(long first, long end) {
        double[] values = rank == 0 ? sent : received;
        for (long step = first; step < end; step++) {
            sent[0] = (double) step;
            world.broadcast(rank == 0 ? source : destination, 0);
            require(values[0], step);
        }
    }

    private void runAlltoall(long first, long end) {
        int block = sent.length / size;
        for (long step = first; step < end; step++) {
            for (int at = 0; at < sent.length; at += block) {
                sent[at] = (double) step;
            }
            world.alltoall(source, destination);
            for (int at = 0; at < sent.length; at += block) {
                require(received[at], step);
            }
        }
    }
}
