package dev.yonder.core.collective;

import dev.yonder.core.memory.Copies;
import java.lang.foreign.MemorySegment;

/**
 * What each collective of equal blocks does: in the {@link Rounds} if it is small, and otherwise in {@link Bulk} after them.
 * {@code each} is the length of one member's block. A destination is not written until the calls are known to match.
 */
@SuppressWarnings("ImmutableEnumChecker") // A call never changes.
enum Algorithm {
    BARRIER("barrier") {
        @Override
        void load(Collective call, MemorySegment source, int each) {
            call.rounds.startBarrier(false);
        }

        @Override
        void store(Collective call, MemorySegment destination, int each) {}
    },

    BROADCAST("broadcast") {
        @Override
        void load(Collective call, MemorySegment source, int each) {
            loadOnRoot(call, source, each);
        }

        @Override
        void store(Collective call, MemorySegment destination, int each) {
            if (call.rank != call.root) {
                call.rounds.data.store(0, destination, 0, each);
            }
        }
    },

    ALLREDUCE("allreduce") {
        @Override
        void load(Collective call, MemorySegment source, int each) {
            loadElements(call, source, each);
        }

        @Override
        void store(Collective call, MemorySegment destination, int each) {
            if (getsResult(call)) {
                call.rounds.data.store(0, destination, 0, each);
            }
        }
    },

    REDUCE_SCATTER("reduceScatter") {
        @Override
        long bytesInRounds(long each, long members) {
            return each * members;
        }

        @Override
        void load(Collective call, MemorySegment source, int each) {
            loadElements(call, source, each * call.size);
        }

        @Override
        void store(Collective call, MemorySegment destination, int each) {
            storeOwnBlock(call, destination, each);
        }
    },

    SCAN("scan") {
        @Override
        void load(Collective call, MemorySegment source, int each) {
            call.rounds.startScan(each, call.type, call.op, true);
            call.rounds.data.load(source, 0, 0, each);
            call.rounds.prefix.load(source, 0, 0, each);
        }

        @Override
        void store(Collective call, MemorySegment destination, int each) {
            call.rounds.prefix.store(0, destination, 0, each);
        }
    },

    EXCLUSIVE_SCAN("exclusiveScan") {
        @Override
        void load(Collective call, MemorySegment source, int each) {
            call.rounds.startScan(each, call.type, call.op, false);
            call.rounds.data.load(source, 0, 0, each);
        }

        @Override
        void store(Collective call, MemorySegment destination, int each) {
            if (!call.rounds.hasPrefix) {
                call.rounds.prefix.fillWithIdentity(call.type, call.op, each);
            }
            call.rounds.prefix.store(0, destination, 0, each);
        }
    },

    ALLGATHER("allgather") {
        @Override
        long bytesInRounds(long each, long members) {
            return each * members;
        }

        @Override
        void load(Collective call, MemorySegment source, int each) {
            loadBlock(call, source, each);
        }

        @Override
        void store(Collective call, MemorySegment destination, int each) {
            if (getsResult(call)) {
                call.rounds.data.store(0, destination, 0, (long) each * call.size);
            }
        }
    },

    SCATTER("scatter") {
        @Override
        long bytesInRounds(long each, long members) {
            return each * members;
        }

        @Override
        void load(Collective call, MemorySegment source, int each) {
            loadOnRoot(call, source, each * call.size);
        }

        @Override
        void store(Collective call, MemorySegment destination, int each) {
            storeOwnBlock(call, destination, each);
        }
    },

    ALLTOALL("alltoall") {
        @Override
        long bytesInRounds(long each, long members) {
            return each * members * members;
        }

        @Override
        void load(Collective call, MemorySegment source, int each) {
            loadBlock(call, source, each * call.size);
        }

        @Override
        void store(Collective call, MemorySegment destination, int each) {
            for (long member = 0; member < call.size; member++) {
                call.rounds.data.store((member * call.size + call.rank) * each, destination, member * each, each);
            }
        }
    };

    /** Up to here, an allgather is not worth a connection to every member, however many they are. */
    private static final int SHORT_BLOCK_BYTES = 8 << 10;

    final CallKind call;

    Algorithm(String name) {
        call = new CallKind(name);
    }

    /** Returns the most that a rank would hold if the rounds carried the data. */
    long bytesInRounds(long each, long members) {
        return each;
    }

    /** Starts the rounds with this rank's data. */
    abstract void load(Collective call, MemorySegment source, int each);

    /** Takes the result from the rounds. */
    abstract void store(Collective call, MemorySegment destination, int each);

    /** Moves the data that the rounds have not carried. */
    void runInBulk(Collective call, MemorySegment source, MemorySegment destination, long each) {
        switch (this) {
            case BARRIER -> throw new AssertionError("a barrier has no data");
            case BROADCAST -> call.bulk().broadcast(call.rank == call.root ? source : destination, call.root);
            case ALLREDUCE -> {
                MemorySegment from = getsResult(call) ? alignedWith(destination, source) : source;
                call.bulk().reductions.reduce(from, destination, call.type, call.op, call.root);
            }
            case REDUCE_SCATTER -> call.bulk().reductions.reduceScatter(source, destination, call.type, call.op);
            case SCAN, EXCLUSIVE_SCAN -> scanInSlices(call, source, destination);
            case ALLGATHER -> {
                if (call.root == Collective.NO_ROOT && each <= SHORT_BLOCK_BYTES && call.size <= Rounds.SMALL_BYTES) {
                    gatherInSlices(call, source, destination, (int) each);
                } else {
                    call.bulk().gather(source, destination, call.bulk().equalBlocks(each), call.root);
                }
            }
            case SCATTER -> call.bulk().scatter(source, call.bulk().equalBlocks(each), destination, call.root);
            case ALLTOALL -> {
                long[] blocks = call.bulk().equalBlocks(each);
                call.bulk().alltoall(alignedWith(destination, source), blocks, destination, blocks);
            }
        }
    }

    /** With a root, an allreduce is a reduce and an allgather is a gather. */
    private static boolean getsResult(Collective call) {
        return call.root == Collective.NO_ROOT || call.root == call.rank;
    }

    private static void loadOnRoot(Collective call, MemorySegment source, int length) {
        call.rounds.startBroadcast(length, call.root);
        if (call.rank == call.root) {
            call.rounds.data.load(source, 0, 0, length);
        }
    }

    private static void loadElements(Collective call, MemorySegment source, int length) {
        call.rounds.startReduction(length, call.type, call.op);
        call.rounds.data.load(source, 0, 0, length);
    }

    private static void loadBlock(Collective call, MemorySegment source, int length) {
        call.rounds.startGather(length);
        call.rounds.data.load(source, 0, (long) call.rank * length, length);
    }

    private static void storeOwnBlock(Collective call, MemorySegment destination, int each) {
        call.rounds.data.store((long) call.rank * each, destination, 0, each);
    }

    /** Repeats the rounds for as much of every block as they can carry. */
    private static void gatherInSlices(Collective call, MemorySegment source, MemorySegment destination, int each) {
        long own = (long) call.rank * each;
        Copies.copy(source, 0, destination, own, each);
        int most = Rounds.SMALL_BYTES / call.size;
        for (int at = 0; at < each; at += most) {
            int length = Math.min(most, each - at);
            call.rounds.startGather(length);
            call.rounds.data.load(destination, own + at, (long) call.rank * length, length);
            call.completeRounds();
            for (long member = 0; member < call.size; member++) {
                call.rounds.data.store(member * length, destination, member * each + at, length);
            }
        }
    }

    private void scanInSlices(Collective call, MemorySegment source, MemorySegment destination) {
        MemorySegment from = alignedWith(destination, source);
        for (long at = 0; at < from.byteSize(); at += Rounds.SMALL_BYTES) {
            long length = Math.min(Rounds.SMALL_BYTES, from.byteSize() - at);
            call.perform(this, from.asSlice(at, length), destination.asSlice(at, length), length);
        }
    }

    /** One part's result could overwrite a later part of a source that is shifted against it. Such a source is moved there first. */
    private static MemorySegment alignedWith(MemorySegment destination, MemorySegment source) {
        if (source.address() == destination.address()
                || source.asOverlappingSlice(destination).isEmpty()) {
            return source;
        }
        Copies.copy(source, 0, destination, 0, source.byteSize());
        return destination;
    }
}
