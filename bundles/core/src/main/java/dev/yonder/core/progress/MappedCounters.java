package dev.yonder.core.progress;

import dev.yonder.core.Mapping;
import dev.yonder.counters.CounterFile;
import dev.yonder.counters.Counters;
import dev.yonder.linux.MemoryFile;
import java.io.IOException;

/** The memory of a member's counters: a file with no name, which other processes open through this one's descriptor. */
final class MappedCounters {
    final Counters counters;

    private final MemoryFile file;
    private final Mapping mapping;

    MappedCounters(int capacity) throws IOException {
        file = MemoryFile.createSparse(CounterFile.NAME, CounterFile.byteSize(capacity));
        try {
            mapping = new Mapping(file);
        } catch (IOException e) {
            file.close();
            throw e;
        }
        counters = new Counters(mapping.segment());
    }

    int descriptor() {
        return file.descriptor();
    }

    /** Call it once. Later counts go nowhere. */
    void close() {
        counters.close();
        mapping.retire();
        file.close();
    }
}
