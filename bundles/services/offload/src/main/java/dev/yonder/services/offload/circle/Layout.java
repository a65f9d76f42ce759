package dev.yonder.services.offload.circle;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.SharedBlock;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Who is in a circle. Seats are numbered participant by participant: the host, and then its workers. A seat is to a circle
 * what a rank is to a job. Immutable.
 */
public final class Layout {
    /** A host's id, which no member can have. */
    public static final long HOST = -1;

    private final List<Seat> seats = new ArrayList<>();
    private final SortedMap<Long, Seat> members = new TreeMap<>();

    /**
     * One of a host's buffers.
     *
     * @param block its memory, if workers can map it
     */
    public record Buffer(long address, long byteSize, boolean readOnly, SharedBlock.@Nullable Name block) {}

    /**
     * What a process says of its place.
     *
     * @param contact from {@link Circle#contact()}
     */
    public record Entry(long id, int maxTasks, String contact) {}

    /** An entry, with its number, its host's number and that host's buffers. */
    public record Seat(int number, Entry entry, int host, List<Buffer> buffers) {
        public boolean isHost() {
            return number == host;
        }
    }

    /** Takes each participant's {@link #describe description}. Throws {@code INVALID_ARGUMENT} if two share a member id. */
    public Layout(List<byte[]> participants) {
        for (byte[] participant : participants) {
            ByteBuffer from = ByteBuffer.wrap(participant);
            List<Buffer> buffers =
                    Stream.generate(() -> readBuffer(from)).limit(from.getInt()).toList();
            int host = seats.size();
            while (from.hasRemaining()) {
                Seat seat = new Seat(seats.size(), readEntry(from), host, buffers);
                seats.add(seat);
                if (!seat.isHost() && members.put(seat.entry.id, seat) != null) {
                    throw new YonderException(
                            ErrorCode.INVALID_ARGUMENT, "two participants chose the member id " + seat.entry.id);
                }
            }
        }
    }

    /** Describes one participant, whose first entry is its host. */
    public static byte[] describe(List<Buffer> buffers, List<Entry> entries) {
        ByteBuffer to = ByteBuffer.allocate(Integer.BYTES
                + buffers.size() * (2 * Long.BYTES + 2 + SharedBlock.Name.BYTES)
                + entries.stream()
                        .mapToInt(entry -> 2 * Long.BYTES + entry.contact.getBytes(UTF_8).length)
                        .sum());
        to.putInt(buffers.size());
        for (Buffer buffer : buffers) {
            to.putLong(buffer.address).putLong(buffer.byteSize).put((byte) (buffer.readOnly ? 1 : 0));
            to.put((byte) (buffer.block == null ? 0 : 1));
            if (buffer.block != null) {
                buffer.block.write(to);
            }
        }
        for (Entry entry : entries) {
            byte[] contact = entry.contact.getBytes(UTF_8);
            to.putLong(entry.id).putInt(entry.maxTasks).putInt(contact.length).put(contact);
        }
        return Arrays.copyOf(to.array(), to.position());
    }

    private static Buffer readBuffer(ByteBuffer from) {
        return new Buffer(
                from.getLong(), from.getLong(), from.get() != 0, from.get() == 0 ? null : SharedBlock.Name.read(from));
    }

    private static Entry readEntry(ByteBuffer from) {
        long id = from.getLong();
        int maxTasks = from.getInt();
        byte[] contact = new byte[from.getInt()];
        from.get(contact);
        return new Entry(id, maxTasks, new String(contact, UTF_8));
    }

    public List<Seat> seats() {
        return seats;
    }

    public Seat seat(int number) {
        return seats.get(number);
    }

    /** Returns the workers' seats, by rising id. */
    public Collection<Seat> members() {
        return members.values();
    }

    public Seat member(long id) {
        Seat seat = members.get(id);
        if (seat == null) {
            throw new YonderException(ErrorCode.NOT_FOUND, "the domain has no member " + id);
        }
        return seat;
    }

    /** Names a seat of a domain for errors. */
    public String label(int number) {
        if (!seat(number).isHost()) {
            return "member " + seat(number).entry.id;
        }
        boolean hasWorker = number + 1 < seats.size() && !seat(number + 1).isHost();
        return hasWorker ? "the host of " + label(number + 1) : "a host with no member";
    }

    boolean hasMappedMemory() {
        return seats.stream()
                .filter(Seat::isHost)
                .flatMap(seat -> seat.buffers.stream())
                .anyMatch(buffer -> buffer.block != null);
    }
}
