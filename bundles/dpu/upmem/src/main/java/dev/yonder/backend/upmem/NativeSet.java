package dev.yonder.backend.upmem;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.spi.dpu.Device;
import java.lang.foreign.MemorySegment;
import java.util.Collection;
import java.util.List;

/**
 * The {@code dpu_set_t} values of a set, of its ranks and of its DPUs. This record only wraps the device's state, which
 * is a list of JDK objects.
 */
record NativeSet(Device device, MemorySegment whole, List<?> ranks, List<?> dpus) {
    static Object state(
            LibDpu library, MemorySegment whole, List<MemorySegment> ranks, List<List<MemorySegment>> dpus) {
        return List.of(
                library.file, whole, ranks, dpus.stream().flatMap(List::stream).toList());
    }

    static NativeSet of(Device device, LibDpu library) {
        List<?> state = (List<?>) device.state();
        if (!library.file.equals(state.get(0))) {
            throw new YonderException(
                    ErrorCode.BACKEND_GONE,
                    "the set is from " + state.get(0) + ", and dpu-upmem now uses " + library.file);
        }
        return new NativeSet(device, (MemorySegment) state.get(1), (List<?>) state.get(2), (List<?>) state.get(3));
    }

    MemorySegment rank(int rank) {
        return (MemorySegment) ranks.get(rank);
    }

    MemorySegment dpu(int dpu) {
        return (MemorySegment) dpus.get(dpu);
    }

    /** Returns the set of a whole rank or of one DPU, or else the whole set. */
    MemorySegment covering(Collection<Integer> members) {
        int first = members.iterator().next();
        int rank = device.rankOf(first);
        if (members.size() == device.rankSizes().get(rank)) {
            return rank(rank);
        }
        return members.size() == 1 ? dpu(first) : whole;
    }
}
