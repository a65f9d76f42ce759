package dev.yonder.backend.upmem;

import dev.yonder.dpu.DpuError;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** The generations of libdpu, which number their errors differently. */
enum Sdk {
    V2024_2("2024.2 or later", 42, ""),
    V2023("2023.1 to 2024.1", 40, "INVALID_PARALLEL_MEMORY_TRANSFER WRAM_FIFO_FULL"),
    /** Only the numbers that have never moved are known. */
    V2021("between 2020.3 and 2023.1", 13, ""),
    V2020("2020.3 or earlier", 31, "INVALID_PARALLEL_MEMORY_TRANSFER WRAM_FIFO_FULL NO_PROGRAM_LOADED VPD_NO_REPAIR");

    /** Bit 31 marks the failure of an earlier asynchronous job, whose type is then in bits 16 to 30. */
    private static final int CODE_BITS = 0xFFFF;

    final String versions;
    private final int lastError;
    private final String lackedErrors;

    Sdk(String versions, int lastError, String lackedErrors) {
        this.versions = versions;
        this.lastError = lastError;
        this.lackedErrors = lackedErrors;
    }

    /** Identifies the SDK by what the library exports, since its file may have any name. */
    static Sdk of(Predicate<String> exports) {
        if (exports.test("dpu_fifo_push_xfer")) {
            return V2024_2;
        }
        if (exports.test("dpu_push_sg_xfer")) {
            return V2023;
        }
        return exports.test("dpu_alloc_ranks") ? V2021 : V2020;
    }

    boolean hasParallelTransfers() {
        return this == V2024_2;
    }

    /** {@link DpuError} is in the order of SDK 2025.1, and the earlier ones only lack some of its codes. */
    Optional<DpuError> error(int status) {
        int code = status < 0 ? status & CODE_BITS : status;
        List<String> lacked = List.of(lackedErrors.split(" "));
        return code < 1 || code > lastError
                ? Optional.empty()
                : Stream.of(DpuError.values())
                        .filter(error -> !lacked.contains(error.name()))
                        .skip(code - 1)
                        .findFirst();
    }
}
