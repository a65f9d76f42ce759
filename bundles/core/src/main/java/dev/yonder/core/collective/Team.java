package dev.yonder.core.collective;

import dev.yonder.Communicator;
import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.Group;
import dev.yonder.ReduceOp;
import dev.yonder.YonderException;
import dev.yonder.core.memory.Buffers;
import dev.yonder.internal.Factories;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** The one implementation of a communicator: a context, seen through a lease. */
public final class Team implements Communicator, Factories {
    private final Context context;
    private final Holder holder;

    /** What a communicator needs of its lease. */
    public interface Holder {
        void checkOpen();

        <T> T factory(Class<T> type);
    }

    private static final class Members implements Group {
        private final int[] ranks;
        private final int[] worldRanks;

        Members(int[] ranks, int[] worldRanks) {
            this.ranks = ranks;
            this.worldRanks = worldRanks;
        }

        @Override
        public int size() {
            return ranks.length;
        }

        @Override
        public int[] ranks() {
            return ranks.clone();
        }

        @Override
        public String toString() {
            return "group " + Arrays.toString(ranks);
        }
    }

    public Team(Context context, Holder holder) {
        this.context = context;
        this.holder = holder;
    }

    /** Refuses a communicator that Yonder did not make, or whose lease is closed. */
    public static Team of(Communicator communicator) {
        if (!(communicator instanceof Team team)) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT, communicator + " is not one of Yonder's communicators");
        }
        team.holder.checkOpen();
        return team;
    }

    public Context context() {
        return context;
    }

    public Holder holder() {
        return holder;
    }

    /** Returns a group's members by their ranks here. */
    public int[] ranksOf(Group group) {
        if (!(group instanceof Members members)) {
            throw new YonderException(ErrorCode.INVALID_ARGUMENT, group + " was not made by a communicator");
        }
        return Arrays.stream(members.worldRanks)
                .map(worldRank -> {
                    int member = context.rankOf(worldRank);
                    if (member < 0) {
                        throw new YonderException(
                                ErrorCode.INVALID_ARGUMENT,
                                group + " has world rank " + worldRank + ", which is not in this communicator");
                    }
                    return member;
                })
                .toArray();
    }

    @Override
    public int rank() {
        return context.rank();
    }

    @Override
    public int size() {
        return context.size();
    }

    @Override
    public void barrier() {
        holder.checkOpen();
        context.barrier("barrier");
    }

    @Override
    public void allgather(MemorySegment source, MemorySegment destination) {
        checkBuffers(source, destination, size());
        context.allgather("allgather", source, destination);
    }

    @Override
    public void broadcast(MemorySegment buffer, int root) {
        holder.checkOpen();
        context.checkRank("root", root);
        if (root == rank()) {
            Buffers.checkSource(buffer);
        } else {
            Buffers.checkDestination(buffer);
        }
        context.broadcast(buffer, root);
    }

    @Override
    public void allreduce(MemorySegment source, MemorySegment destination, DataType type, ReduceOp op) {
        checkBuffers(source, destination, 1);
        Buffers.checkElements(type, op, source.byteSize());
        Collective.run(
                context,
                "allreduce " + op + " of " + source.byteSize() + " bytes of " + type,
                Purpose.COLLECTIVE,
                collective -> collective.allreduce(source, destination, type, op));
    }

    private void checkBuffers(MemorySegment source, MemorySegment destination, int sources) {
        holder.checkOpen();
        Buffers.checkSource(source);
        Buffers.checkDestination(destination);
        if (destination.byteSize() % sources != 0 || destination.byteSize() / sources != source.byteSize()) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT,
                    "the destination has %d bytes, but needs %d times the source's %d"
                            .formatted(destination.byteSize(), sources, source.byteSize()));
        }
    }

    @Override
    public Communicator split(int color, int key) {
        return regroup("split", color, key);
    }

    @Override
    public Communicator duplicate() {
        return regroup("duplicate", 0, 0);
    }

    @Override
    public Optional<Communicator> subset(Group group) {
        int[] ranks = ranksOf(group);
        int place = Arrays.stream(ranks).boxed().toList().indexOf(rank());
        Communicator part = regroup(
                "subset of " + ranks.length + " ranks (#" + Integer.toHexString(Arrays.hashCode(ranks)) + ")",
                place < 0 ? 1 : 0,
                place);
        return place < 0 ? Optional.empty() : Optional.of(part);
    }

    private Communicator regroup(String name, int color, int key) {
        holder.checkOpen();
        long[] all = new long[3 * size()];
        context.allgather(
                name,
                MemorySegment.ofArray(new long[] {color, key, context.contexts.roster.newId()}),
                MemorySegment.ofArray(all));
        List<Integer> chosen = IntStream.range(0, size())
                .filter(member -> all[3 * member] == color)
                .boxed()
                .sorted(Comparator.comparingLong(member -> all[3 * member + 1]))
                .toList();
        return adopt(context.contexts.create(
                all[3 * chosen.getFirst() + 2],
                chosen.stream().mapToInt(context::worldRank).toArray(),
                null));
    }

    @Override
    public Communicator shrink() {
        holder.checkOpen();
        return adopt(Survivors.shrink(context));
    }

    @Override
    public void revoke() {
        holder.checkOpen();
        context.revoke();
    }

    private Communicator adopt(Context made) {
        made.noteUser();
        return new Team(made, holder);
    }

    @Override
    public Group group(int... ranks) {
        int[] chosen = ranks.clone();
        BitSet seen = new BitSet();
        for (int member : chosen) {
            context.checkRank("rank", member);
            if (seen.get(member)) {
                throw new YonderException(ErrorCode.INVALID_ARGUMENT, "rank " + member + " is in the group twice");
            }
            seen.set(member);
        }
        return new Members(chosen, Arrays.stream(chosen).map(context::worldRank).toArray());
    }

    @Override
    public int[] failedRanks() {
        return IntStream.range(0, size()).filter(context::hasFailed).toArray();
    }

    @Override
    public String transportTo(int rank) {
        holder.checkOpen();
        context.checkRank("rank", rank);
        return context.contexts.routes.target(context.worldRank(rank)).transport();
    }

    @Override
    public <T> T factory(Class<T> type) {
        return holder.factory(type);
    }

    @Override
    public String toString() {
        return "rank " + rank() + " of " + size();
    }
}
