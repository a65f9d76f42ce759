package dev.yonder.itests.offload;

import dev.yonder.offload.Exchange;
import java.lang.foreign.MemorySegment;

/** The exchange of a domain with one participant. */
final class LoneExchange implements Exchange {
    @Override
    public int size() {
        return 1;
    }

    @Override
    public int index() {
        return 0;
    }

    @Override
    public Round allgather(MemorySegment source, MemorySegment destination) {
        destination.copyFrom(source);
        return () -> true;
    }
}
