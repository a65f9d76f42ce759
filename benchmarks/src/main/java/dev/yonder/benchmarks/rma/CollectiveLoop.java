package dev.yonder.benchmarks.rma;

import dev.yonder.Communicator;
import dev.yonder.DataType;
import dev.yonder.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;

/**
 * A {@link Workload} of collectives or messages, on heap buffers of doubles. Element i of rank r's source is i + r, except
 * the first of a block, which is the step. Each step checks that stamp, and the end checks the rest.
 */
abstract class CollectiveLoop extends Loop implements Trial {
    final Communicator world;
    final int rank;
    final int size;
    final double[] sent;
    final double[] received;
    final MemorySegment source;
    final MemorySegment destination;

    private CollectiveLoop(Communicator world, Workload workload) {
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

    static CollectiveLoop of(Communicator world, Workload workload) {
        return switch (workload.kind()) {
            case BARRIER -> new Barrier(world, workload);
            case ALLREDUCE_ONE -> new AllreduceOne(world, workload);
            case ROUND_TRIP -> new RoundTrip(world, workload);
            case ALLREDUCE -> new Allreduce(world, workload);
            case BROADCAST -> new Broadcast(world, workload);
            case ALLTOALL -> new Alltoall(world, workload);
            default -> throw new IllegalArgumentException(workload.kind() + " needs a window");
        };
    }

    @Override
    public final List<Loop> loops() {
        return List.of(this);
    }

    @Override
    public final void beginRound() {
        world.barrier();
    }

    @Override
    public final void endRound(long nanos) {
        world.barrier();
    }

    @Override
    public final String finish() {
        check();
        return world.transportTo((rank + 1) % size);
    }

    /** The small steps leave nothing that they have not checked. */
    @Override
    void check() {}

    static void require(double actual, long expected) {
        Workload.require((long) actual, expected);
    }

    /** Returns the sum of the ranks' numbers. */
    final long rankSum() {
        return size * (size - 1L) / 2;
    }

    private static final class Barrier extends CollectiveLoop {
        Barrier(Communicator world, Workload workload) {
            super(world, workload);
        }

        @Override
        void run(long first, long end) {
            for (long step = first; step < end; step++) {
                world.barrier();
            }
        }
    }

    private static final class AllreduceOne extends CollectiveLoop {
        AllreduceOne(Communicator world, Workload workload) {
            super(world, workload);
        }

        @Override
        void run(long first, long end) {
            for (long step = first; step < end; step++) {
                require(world.allreduce((double) (step + rank), ReduceOp.SUM), step * size + rankSum());
            }
        }
    }

    private static final class RoundTrip extends CollectiveLoop {
        RoundTrip(Communicator world, Workload workload) {
            super(world, workload);
        }

        @Override
        void run(long first, long end) {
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
    }

    private static final class Allreduce extends CollectiveLoop {
        Allreduce(Communicator world, Workload workload) {
            super(world, workload);
        }

        @Override
        void run(long first, long end) {
            for (long step = first; step < end; step++) {
                sent[0] = (double) step;
                world.allreduce(source, destination, DataType.FLOAT64, ReduceOp.SUM);
                require(received[0], step * size);
            }
        }

        @Override
        void check() {
            for (int i = 1; i < received.length; i++) {
                require(received[i], (long) i * size + rankSum());
            }
        }
    }

    private static final class Broadcast extends CollectiveLoop {
        private final double[] values = rank == 0 ? sent : received;

        Broadcast(Communicator world, Workload workload) {
            super(world, workload);
        }

        @Override
        void run(long first, long end) {
            for (long step = first; step < end; step++) {
                sent[0] = (double) step;
                world.broadcast(rank == 0 ? source : destination, 0);
                require(values[0], step);
            }
        }

        @Override
        void check() {
            for (int i = 1; i < values.length; i++) {
                require(values[i], i);
            }
        }
    }

    private static final class Alltoall extends CollectiveLoop {
        private final int block = sent.length / size;

        Alltoall(Communicator world, Workload workload) {
            super(world, workload);
        }

        @Override
        void run(long first, long end) {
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

        @Override
        void check() {
            for (int i = 0; i < received.length; i++) {
                if (i % block != 0) {
                    require(received[i], (long) rank * block + i % block + i / block);
                }
            }
        }
    }
}
