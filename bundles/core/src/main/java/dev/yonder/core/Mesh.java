package dev.yonder.core;

import dev.yonder.Peer;
import dev.yonder.control.management.Monitor;
import dev.yonder.control.process.ProcessId;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.UUID;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.IntConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * This member's end of a mesh: the members that share a key, with one control port, one failure detector and a route to each
 * peer in use. A job has a mesh, and so has each worker connection and each domain. All meshes of a rank share its
 * {@link Progress} and follow its transports.
 *
 * <p>Each member has a random id and a <i>serial</i>, which is its place in the order of {@link #add}. All members add the same
 * members in the same order. A job's first members have their world ranks as serials. A successor inherits a rank, and gets a new serial.
 * Any other member with the key is an <i>outsider</i>, which reaches only the regions and ports with {@linkplain Members#newOpenId() open ids}.
 * The methods that only read may be called with the
 * progress lock held.
 */
public interface Mesh {
    /**
     * Where any member is found. It names no transport, and is no secret.
     *
     * <pre>
     * 0 id   16 boot   22 network   26 address, as in IPv6   42 port      big-endian
     * </pre>
     *
     * @param boot 48 bits that stand for its host's boot
     * @param network stands for its network namespace on that host
     * @param control its control port
     */
    record Location(UUID id, long boot, int network, InetSocketAddress control) {
        public static final int BYTES = 44;

        private static final int ADDRESS_BYTES = 16;

        public static Location read(ByteBuffer from) {
            UUID id = new UUID(from.getLong(), from.getLong());
            long boot = (long) from.getChar() << Integer.SIZE | Integer.toUnsignedLong(from.getInt());
            int network = from.getInt();
            byte[] address = new byte[ADDRESS_BYTES];
            from.get(address);
            try {
                return new Location(
                        id, boot, network, new InetSocketAddress(InetAddress.getByAddress(address), from.getChar()));
            } catch (UnknownHostException e) {
                throw new IllegalStateException("an address of IPv6's length", e);
            }
        }

        public void write(ByteBuffer to) {
            to.putLong(id.getMostSignificantBits()).putLong(id.getLeastSignificantBits());
            to.putChar((char) (boot >>> Integer.SIZE)).putInt((int) boot).putInt(network);
            byte[] address = control.getAddress().getAddress();
            if (address.length < ADDRESS_BYTES) {
                to.putLong(0).putInt(0xffff);
            }
            to.put(address).putChar((char) control.getPort());
        }

        /** Says whether the two share a loopback interface. */
        public boolean sharesNetwork(Location other) {
            return boot == other.boot && network == other.network;
        }

        /** Says whether its TCP addresses can be dialled from the other. One on loopback would reach some other process. */
        public boolean isDialableFrom(Location other) {
            return sharesNetwork(other) || !control.getAddress().isLoopbackAddress();
        }
    }

    /** The answer to a neighbour that asks for a descriptor. One of its methods is called, once and on any thread. */
    interface Handover {
        /** Sends a copy of the descriptor, and a number that goes with it. */
        void give(int descriptor, long stamp);

        void refuse();
    }

    /** The members by serial, and what is known of each. */
    interface Members {
        /** Returns this member's serial, or -1 until it has been added. */
        int self();

        int size();

        UUID id(int serial);

        /** Returns the world rank that a member has, or had. Outside a job it is the serial. */
        int rank(int serial);

        /** Returns where this member is found. */
        Location location();

        ProcessId process(int serial);

        /** Returns what errors and logs call a member. */
        String name(int serial);

        /** Says whether a member is on this host, and in this network namespace or within reach through {@code core.socketDir}. */
        boolean isNeighbour(int serial);

        boolean hasFailed(int serial);

        /** Says whether a member can no longer touch memory here, so that its locks may be taken over. */
        boolean hasEnded(int serial);

        /** Returns how many members have failed. */
        int failures();

        /** Returns an id for a context, a port or a region. It holds this member's serial, so no other member makes it. */
        long newId();

        /** Returns an id for a region and a port that outsiders reach too. It is negative, and this member never makes it again. */
        long newOpenId();
    }

    /** The memory that this member exposes, and shares with processes on its host. */
    interface Memory {
        OwnedArena newArena();

        /** Returns the segment's arena if it is one of this mesh's. It stays open while the caller holds the progress lock. */
        @Nullable
        OwnedArena arenaOf(MemorySegment memory);

        /** Makes a block, with locks for so many regions, that neighbours can map until the arena closes. */
        SharedBlock createBlock(Arena arena, int regions, long bodyBytes) throws IOException;

        /** Maps a neighbour's block until the arena closes. It waits for that member's answer for as long as the member lives. */
        SharedBlock mapBlock(int serial, SharedBlock.Name name, Arena arena) throws IOException;

        /**
         * Returns what gives a neighbour's block, mapped until the arena closes. Its first call asks that member, and waits briefly
         * unless the caller holds the progress lock. It gives null until the answer has come, and for good if the block cannot be mapped.
         */
        Supplier<@Nullable SharedBlock> mapBlockLater(int serial, SharedBlock.Name name, Arena arena);

        /** Says that neighbours map this member's memory even with no transport that shares memory. */
        void markMappedByNeighbours();

        /** Returns a region of memory whose atomics no other process applies itself. */
        Region privateRegion(MemorySegment memory);

        /** Lets peers reach a region under an id. Its memory must not be confined. */
        void expose(long id, Region region);

        /**
         * Lets every member reach memory under an open id. Its atomics are the CPU's own.
         *
         * @param byRdma whether an adapter may reach it too, if it is Yonder's own
         */
        void exposeOpen(long id, MemorySegment memory, boolean byRdma);

        /** As {@link #exposeOpen}, for new zero-filled memory that neighbours map. It lasts until the arena closes, after {@link #withdraw}. */
        MemorySegment exposeNew(long id, Arena arena, long byteSize) throws IOException;

        /** Until {@link #withdraw}, passes on each neighbour's {@link Target#fetchDescriptor} for an open id. The source must not block. */
        void offer(long id, Consumer<Handover> source);

        /**
         * Once this returns, no peer reads or changes the region. It waits for the peers that reach it by RDMA. If the caller
         * holds the progress lock, their links are broken and repaired instead.
         */
        void withdraw(long id);

        /** Returns the atomics domain of the newest RDMA adapter that has one, or throws {@code UNSUPPORTED}. */
        long nicAtomicsDomain();

        /** Leaves an exposed region's atomics to the domain's adapter, or throws {@code NO_RESOURCES}. */
        void useNicAtomics(long id, long domain);

        /** Says whether the transport of this name has the domain's adapter open. */
        boolean servesNicAtomics(String transport, long domain);
    }

    /** Returns what every member, this one included, passes to {@link #add} for this member. It is one line, and no secret. */
    String contact();

    /**
     * Adds a member, before or after {@link #start()}, and returns its serial. Nothing is connected until it is used.
     *
     * @param name what errors call it; null for "rank" and its serial
     * @param mapsMemory whether it writes to mapped memory of its neighbours whatever its transport. Such a member is killed
     *     if it is cut off for silence, and its locks are taken over only when it has ended.
     * @throws ProtocolException if the contact cannot be read
     */
    int add(String contact, @Nullable String name, boolean mapsMemory) throws ProtocolException;

    /** Starts to accept links. First add this member itself, open the ports and expose the memory that peers will need. */
    void start() throws IOException;

    Members members();

    InetSocketAddress controlAddress();

    /** Returns a new handle on the route to a member. The first one starts to connect, and to watch for its failure. */
    Target target(int serial);

    /** As {@link #target(int)}, for any member. An outsider is connected by its first operation. */
    Target target(Location location);

    /** Returns any member as a program sees it. Nothing is connected. */
    Peer peer(Location location);

    /** The caller may hold the progress lock, as for {@link #closePort}. */
    void openPort(long id, Port port);

    void closePort(long id);

    Memory memory();

    /** Calls a listener with the serial of each member that has failed or fails, holding the progress lock, until the result is run. */
    Runnable onFailure(IntConsumer listener);

    /** Returns one row for each peer in use and each transport that has carried its traffic. */
    List<Monitor.RouteState> routes();

    /** Says whether a peer is silent, and is waited for under {@code core.onSilence}.  */
    boolean waitsForPausedPeer();

    /** As {@link Progress#await}, without interrupts. The limit starts again while a peer is paused, and once more after that. */
    boolean await(BooleanSupplier done, long limitNs);

    /** Waits until the live peers have received all that was sent, replies included. Its {@link #await limit} is {@code core.timeout}. */
    void flush();

    /** Sets what unmaps the peers' memory in {@link #close}, before they can see that this member has ended. */
    void unmapWith(Runnable action);

    /** Leaves at once. What is in flight, or comes later, fails with this text. A second call does nothing. */
    void close(String why);
}
