package dev.yonder.services.offload.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.SharedBlock;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One host's part of a mesh's description.
 *
 * <pre>
 * int            number of buffers
 * each buffer    long address, long size, byte flags (1 read-only, 2 mappable), and the block's name if it is mappable
 * each process   long id, int maxTasks, int length of the contact, the contact in UTF-8
 * </pre>
 *
 * @param processes the host, and then its workers
 */
public record Participant(List<Buffer> buffers, List<Entry> processes) {
    private static final int READ_ONLY = 1;
    private static final int MAPPABLE = 2;

    /** One of the host's buffers. It has a block if workers can map it. */
    public record Buffer(long address, long byteSize, boolean readOnly, SharedBlock.@Nullable Name block) {
        /** Returns the id under which the host exposes the buffer of this index. */
        public static long regionId(int index) {
            return index + 1L;
        }
    }

    /** One process. A worker's id is its member id in a domain, and otherwise its worker id. The host's id is not used. */
    public record Entry(long id, int maxTasks, String contact) {}

    public byte[] encode() {
        ByteBuffer to = ByteBuffer.allocate(Integer.BYTES
                + buffers.size() * (2 * Long.BYTES + 1 + SharedBlock.Name.BYTES)
                + processes.stream()
                        .mapToInt(entry -> 2 * Long.BYTES + entry.contact.getBytes(UTF_8).length)
                        .sum());
        to.putInt(buffers.size());
        for (Buffer buffer : buffers) {
            int flags = (buffer.readOnly ? READ_ONLY : 0) | (buffer.block == null ? 0 : MAPPABLE);
            to.putLong(buffer.address).putLong(buffer.byteSize).put((byte) flags);
            if (buffer.block != null) {
                buffer.block.write(to);
            }
        }
        for (Entry entry : processes) {
            byte[] contact = entry.contact.getBytes(UTF_8);
            to.putLong(entry.id).putInt(entry.maxTasks).putInt(contact.length).put(contact);
        }
        return Arrays.copyOf(to.array(), to.position());
    }

    public static Participant decode(byte[] message) {
        ByteBuffer from = ByteBuffer.wrap(message);
        List<Buffer> buffers = new ArrayList<>();
        for (int left = from.getInt(); left > 0; left--) {
            long address = from.getLong();
            long byteSize = from.getLong();
            int flags = from.get();
            if ((flags & ~(READ_ONLY | MAPPABLE)) != 0) {
                throw new YonderException(ErrorCode.PROTOCOL_ERROR, "unknown buffer flags " + flags);
            }
            SharedBlock.Name block = (flags & MAPPABLE) == 0 ? null : SharedBlock.Name.read(from);
            buffers.add(new Buffer(address, byteSize, (flags & READ_ONLY) != 0, block));
        }
        List<Entry> processes = new ArrayList<>();
        while (from.hasRemaining()) {
            long id = from.getLong();
            int maxTasks = from.getInt();
            byte[] contact = new byte[from.getInt()];
            from.get(contact);
            processes.add(new Entry(id, maxTasks, new String(contact, UTF_8)));
        }
        return new Participant(buffers, processes);
    }
}
