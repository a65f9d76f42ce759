package dev.yonder.core.memory;

import dev.yonder.core.Mesh;
import dev.yonder.linux.FileCalls;
import java.io.IOException;
import java.lang.foreign.Arena;

/** Maps a block of this process a second time, as a neighbour would. */
public final class SecondMapping implements Mesh.Handover {
    private int copy = -1;

    private SecondMapping() {}

    public static MemfdBlock mapAgain(MemfdBlock block, Arena arena, StripeLocks locks) throws IOException {
        SecondMapping receiver = new SecondMapping();
        OfferedBlocks.handOver(block.name().token(), receiver);
        return MemfdBlock.map(block.name(), receiver.copy, arena, locks);
    }

    @Override
    public void give(int descriptor, long stamp) {
        copy = new FileCalls().duplicate(descriptor);
    }

    @Override
    public void refuse() {}
}
