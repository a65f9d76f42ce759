package dev.yonder.core;

import dev.yonder.control.management.Monitor;
import dev.yonder.control.process.ProcessId;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.util.List;
import java.util.UUID;
import java.util.function.BooleanSupplier;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * This member's end of a mesh: the members that share a key, with one control port, one failure detector and a route to each
 * peer in use. A job has a mesh, and so has each worker connection and each domain. All meshes of a rank share its
 * {@link Progress} and follow its transports.
 *
 * <p>Each member has a random id and a <i>serial</i>, which is its place in the order of {@link #add}. All members add the same
 * members in the same order. A job's ranks have their world ranks as serials. The methods that only read may be called with the
 * progress lock held.
 */
public interface Mesh {
    /** The members by serial, and what is known of each. */
    interface Members {
        /** Returns this member's serial, or -1 until it has been added. */
        int self();

        int size();

        UUID id(int serial);

        ProcessId process(int serial);

        /** Returns what errors and logs call a member. */
        String name(int serial);

        /** Says whether a member's process is on this host, and in this PID namespace. */
        boolean isNeighbour(int serial);

        boolean hasFailed(int serial);

        /** Says whether a member can no longer touch memory here, so that its locks may be taken over. */
        boolean hasEnded(int serial);

        /** Returns how many members have failed. */
        int failures();

        /** Returns an id for a context, a port or a region. It holds this member's serial, so no other member makes it. */
        long newId();
    }

    /** The memory that this member exposes, and shares with processes on its host. */
    interface Memory {
        OwnedArena newArena();

        /** Returns the segment's arena if it is one of this mesh's. It stays open while the caller holds the progress lock. */
        @Nullable
        OwnedArena arenaOf(MemorySegment memory);

        /** Makes a block, with locks for so many regions, that neighbours can map until the arena closes. */
        SharedBlock createBlock(Arena arena, int regions, long bodyBytes) throws IOException;

        /** Maps a neighbour's block until the arena closes. */
        SharedBlock mapBlock(SharedBlock.Name name, Arena arena) throws IOException;

        /** Says that neighbours map this member's memory even with no transport that shares memory. */
        void markMappedByNeighbours();

        /** Returns a region of memory whose atomics no other process applies itself. */
        Region privateRegion(MemorySegment memory);

        /** Lets peers reach a region under an id. Its memory must not be confined. */
        void expose(long id, Region region);

        /**
         * Once this returns, no peer reads or changes the region. It waits for the peers that reach it by RDMA. If the caller
         * holds the progress lock, their links are broken and repaired instead.
         */
        void withdraw(long id);

        /** Returns the region that is exposed under the id, or null. */
        @Nullable
        Region exposed(long id);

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
