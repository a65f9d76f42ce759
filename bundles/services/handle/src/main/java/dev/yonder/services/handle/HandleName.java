package dev.yonder.services.handle;

import static dev.yonder.services.handle.Segments.invalid;

import dev.yonder.DataType;
import dev.yonder.core.Mesh;
import dev.yonder.handle.Handle;
import dev.yonder.internal.WireCodes;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * The contents of a handle, and their codec. The checksum detects corruption; the owner checks every access.
 *
 * <pre>
 * 0 "YHDL"   4 version   6 read-only   7 type   8 job   16 id   24 size   32 tag   40 owner   44 CRC-32C   big-endian
 * </pre>
 *
 * @param id of both the owner's region and its port
 * @param owner a world rank
 * @param byteSize of the memory, or {@link #NO_MEMORY}
 */
record HandleName(long job, long id, int owner, long byteSize, boolean readOnly, long tag, DataType type) {
    private static final long NO_MEMORY = -1;
    private static final int MAGIC = 0x5948444c;
    private static final short VERSION = 1;
    private static final int CHECKED_BYTES = Handle.BYTES - Integer.BYTES;

    /** Returns the name of a new registration on this rank. */
    static HandleName create(Mesh mesh, @Nullable MemorySegment memory) {
        long size = memory == null ? NO_MEMORY : memory.byteSize();
        boolean readOnly = memory != null && memory.isReadOnly();
        return new HandleName(
                jobOf(mesh),
                mesh.members().newId(),
                mesh.members().self(),
                size,
                readOnly,
                Handle.NO_TAG,
                DataType.BYTE);
    }

    /** The random id of rank 0 identifies the job. */
    private static long jobOf(Mesh mesh) {
        return mesh.members().id(0).getMostSignificantBits();
    }

    static HandleName decode(byte[] bytes, Mesh mesh) {
        ByteBuffer from = fieldsOf(bytes);
        boolean readOnly = from.get() != 0;
        int typeCode = Byte.toUnsignedInt(from.get());
        long job = from.getLong();
        long id = from.getLong();
        long byteSize = from.getLong();
        long tag = from.getLong();
        int owner = from.getInt();
        if (job != jobOf(mesh)) {
            throw invalid("the handle was made in another job");
        }
        DataType type = WireCodes.TYPES.find(typeCode);
        if (owner < 0
                || owner >= mesh.members().size()
                || byteSize < NO_MEMORY
                || tag < Handle.NO_TAG
                || type == null) {
            throw invalid("the handle is damaged: it has owner %d, size %d, tag %d and type %d"
                    .formatted(owner, byteSize, tag, typeCode));
        }
        return new HandleName(job, id, owner, byteSize, readOnly, tag, type);
    }

    /** Checks the header and checksum. The version is checked first, since another version may have another length. */
    private static ByteBuffer fieldsOf(byte[] bytes) {
        ByteBuffer from = ByteBuffer.wrap(bytes);
        if (bytes.length >= Integer.BYTES + Short.BYTES) {
            if (from.getInt() != MAGIC) {
                throw invalid("these " + bytes.length + " bytes are not a handle");
            }
            short version = from.getShort();
            if (version != VERSION) {
                throw invalid("the handle has version " + version + ", but this Yonder reads version " + VERSION);
            }
        }
        if (bytes.length != Handle.BYTES) {
            throw invalid("a handle has " + Handle.BYTES + " bytes, not " + bytes.length);
        }
        if (from.getInt(CHECKED_BYTES) != checksum(bytes)) {
            throw invalid("the handle is damaged: its checksum does not match");
        }
        return from;
    }

    byte[] encode() {
        ByteBuffer to = ByteBuffer.allocate(Handle.BYTES).putInt(MAGIC).putShort(VERSION);
        to.put((byte) (readOnly ? 1 : 0)).put((byte) WireCodes.of(type));
        to.putLong(job).putLong(id).putLong(byteSize).putLong(tag).putInt(owner);
        return to.putInt(checksum(to.array())).array();
    }

    private static int checksum(byte[] bytes) {
        CRC32C sum = new CRC32C();
        sum.update(bytes, 0, CHECKED_BYTES);
        return (int) sum.getValue();
    }

    static void checkTag(long tag) {
        if (tag < Handle.NO_TAG) {
            throw invalid("tag " + tag + " is negative, and is not Handle.NO_TAG");
        }
    }

    HandleName with(long newTag, DataType newType) {
        return new HandleName(job, id, owner, byteSize, readOnly, newTag, newType);
    }

    boolean hasMemory() {
        return byteSize != NO_MEMORY;
    }

    /** Says whether requests go to the memory, and not to a function. */
    boolean targetsMemory() {
        return hasMemory() && tag == Handle.NO_TAG;
    }

    /** Returns the handle's name in error messages. */
    String label() {
        return "handle " + Long.toHexString(id) + " of rank " + owner;
    }
}
