package dev.yonder.services.handle;

import static dev.yonder.services.handle.Segments.invalid;

import dev.yonder.DataType;
import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Mesh;
import dev.yonder.handle.Handle;
import dev.yonder.internal.WireCodes;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/**
 * The contents of a handle, and their codec. The checksum detects corruption; the owner checks every access.
 *
 * <pre>
 * 0 "YHDL"   4 version   6 kind, plus 128 if read-only   7 type   8 owner   52 id   60 size   68 tag   76 CRC-32C      big-endian
 * </pre>
 *
 * @param id of both the owner's region and its port
 * @param byteSize of the memory or file, or 0
 */
record HandleName(Mesh.Location owner, long id, Kind kind, long byteSize, boolean readOnly, long tag, DataType type) {
    private static final int MAGIC = 0x5948444c;
    private static final short VERSION = 2;
    private static final int READ_ONLY = 128;
    private static final int CHECKED_BYTES = Handle.BYTES - Integer.BYTES;
    private static final WireCodes.Table<Kind> KINDS = new WireCodes.Table<>(Kind.values(), kind -> kind.code);

    /** What serves the requests that have no tag. */
    enum Kind {
        FUNCTIONS(0),
        HEAP(1),
        NATIVE(2),
        /** Native memory that neighbours map. */
        MAPPED(3),
        FILE(4);

        private final int code;

        Kind(int code) {
            this.code = code;
        }
    }

    /** Returns the name of a new registration of this member. */
    static HandleName create(Mesh mesh, Kind kind, long byteSize, boolean readOnly) {
        return new HandleName(
                mesh.members().location(),
                mesh.members().newOpenId(),
                kind,
                byteSize,
                readOnly,
                Handle.NO_TAG,
                DataType.BYTE);
    }

    static HandleName decode(byte[] bytes) {
        ByteBuffer from = fieldsOf(bytes);
        int flags = Byte.toUnsignedInt(from.get());
        int typeCode = Byte.toUnsignedInt(from.get());
        Mesh.Location owner = Mesh.Location.read(from);
        long id = from.getLong();
        long byteSize = from.getLong();
        long tag = from.getLong();
        Kind kind = KINDS.find(flags & ~READ_ONLY);
        DataType type = WireCodes.TYPES.find(typeCode);
        if (kind == null || id >= 0 || byteSize < 0 || tag < Handle.NO_TAG || type == null) {
            throw invalid("the handle is damaged: it has kind %d, id %d, size %d, tag %d and type %d"
                    .formatted(flags, id, byteSize, tag, typeCode));
        }
        return new HandleName(owner, id, kind, byteSize, (flags & READ_ONLY) != 0, tag, type);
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
        owner.write(to.put((byte) (kind.code | (readOnly ? READ_ONLY : 0))).put((byte) WireCodes.of(type)));
        to.putLong(id).putLong(byteSize).putLong(tag);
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
        return new HandleName(owner, id, kind, byteSize, readOnly, newTag, newType);
    }

    /** Says whether requests go to functions, and not to the memory or file. */
    boolean targetsFunctions() {
        return kind == Kind.FUNCTIONS || tag != Handle.NO_TAG;
    }

    /** Refuses a range outside the memory or file. */
    void checkRange(Mesh mesh, String what, long offset, long length) {
        if (offset < 0 || offset > byteSize - Math.max(length, 0)) {
            throw new YonderException(
                    ErrorCode.OUT_OF_BOUNDS,
                    "%s of %s bytes at offset %d exceeds %s (%d bytes)"
                            .formatted(what, length == Handle.ALL ? "all" : length, offset, label(mesh), byteSize));
        }
    }

    /** Returns the handle's name in error messages. */
    String label(Mesh mesh) {
        return "handle " + -id + " of " + mesh.peer(owner);
    }
}
