package dev.yonder.core.memory;

import dev.yonder.core.Mesh;
import dev.yonder.linux.MemoryFile;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;

/** The files of this process's open {@link MemfdBlock}s, by token. A block of one mesh may be asked for through another. Thread-safe. */
final class OfferedBlocks {
    /** Guarded by the class, so that no descriptor is closed while it is being sent. */
    private static final Map<Long, MemoryFile> FILES = new HashMap<>();

    private OfferedBlocks() {}

    /** Returns a token that no other open block has. */
    static synchronized long add(MemoryFile file) {
        long token;
        do {
            token = ThreadLocalRandom.current().nextLong();
        } while (FILES.putIfAbsent(token, file) != null);
        return token;
    }

    /** Once this returns, the file may be closed. */
    static synchronized void remove(long token) {
        FILES.remove(token);
    }

    static synchronized void handOver(long token, Mesh.Handover handover) {
        MemoryFile file = FILES.get(token);
        if (file == null) {
            handover.refuse();
        } else {
            handover.give(file.descriptor(), 0);
        }
    }
}
