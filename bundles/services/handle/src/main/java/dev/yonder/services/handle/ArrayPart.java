package dev.yonder.services.handle;

import dev.yonder.core.Mesh;
import dev.yonder.core.SharedBlock;
import dev.yonder.handle.Handle;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * What each rank contributes to the allgather that creates a collective handle.
 *
 * <pre>
 * 0 context id   8 elements   16 element size   24 distribution's hash   28 handle   76 block, or zeros      big-endian
 * </pre>
 *
 * @param contextId a new id; rank 0's becomes that of the array's context
 * @param block null unless Yonder allocated the array
 */
record ArrayPart(long contextId, Shape shape, HandleName name, SharedBlock.@Nullable Name block) {
    static final int BYTES = 3 * Long.BYTES + Integer.BYTES + Handle.BYTES + SharedBlock.Name.BYTES;

    /** The arguments that must be equal on all ranks. */
    record Shape(long elements, long elementSize, int distributionHash) {}

    static ArrayPart decode(ByteBuffer from, Mesh mesh, boolean hasBlock) {
        long contextId = from.getLong();
        Shape shape = new Shape(from.getLong(), from.getLong(), from.getInt());
        byte[] name = new byte[Handle.BYTES];
        from.get(name);
        return new ArrayPart(
                contextId, shape, HandleName.decode(name, mesh), hasBlock ? SharedBlock.Name.read(from) : null);
    }

    void encode(ByteBuffer to) {
        to.putLong(contextId).putLong(shape.elements).putLong(shape.elementSize);
        to.putInt(shape.distributionHash).put(name.encode());
        if (block != null) {
            block.write(to);
        }
    }
}
