package dev.yonder.core.memory;

import dev.yonder.core.Buffers;
import dev.yonder.core.Mapping;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The mappings of the open {@link MemfdBlock}s, by address. Thread-safe; a search takes no lock and allocates nothing. */
final class OpenMappings {
    /** Replaced whole, in rising order of address. */
    private static volatile Mapping[] sorted = {};

    private OpenMappings() {}

    static synchronized void add(Mapping mapping) {
        Mapping[] old = sorted;
        int index = countUpTo(old, mapping.segment().address());
        Mapping[] next = Arrays.copyOf(old, old.length + 1);
        System.arraycopy(old, index, next, index + 1, old.length - index);
        next[index] = mapping;
        sorted = next;
    }

    /** The mapping must have been added. */
    static synchronized void remove(Mapping mapping) {
        Mapping[] old = sorted;
        int index = countUpTo(old, mapping.segment().address()) - 1;
        Mapping[] next = Arrays.copyOf(old, old.length - 1);
        System.arraycopy(old, index + 1, next, index, next.length - index);
        sorted = next;
    }

    /** Returns the mapping in which all of a native segment lies, or null. */
    static @Nullable Mapping containing(MemorySegment memory) {
        Mapping[] known = sorted;
        long address = Buffers.asNative(memory).address();
        int index = countUpTo(known, address) - 1;
        if (index < 0) {
            return null;
        }
        MemorySegment whole = known[index].segment();
        return Raw.isWithin(whole, address - whole.address(), memory.byteSize()) ? known[index] : null;
    }

    /** Returns how many start at or below the address. */
    private static int countUpTo(Mapping[] known, long address) {
        int low = 0;
        for (int high = known.length; low < high; ) {
            int middle = (low + high) >>> 1;
            if (known[middle].segment().address() <= address) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return low;
    }
}
