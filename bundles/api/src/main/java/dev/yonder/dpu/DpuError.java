package dev.yonder.dpu;

import dev.yonder.ErrorCode;

/** UPMEM's {@code dpu_error_t}. The numbers differ between SDK versions, so only the names are here. */
public enum DpuError {
    /** The library or the backend broke down. */
    INTERNAL(ErrorCode.DEVICE_FAILED),
    /** A call to the operating system failed, as when a program file is missing. */
    SYSTEM(ErrorCode.IO_FAILED),
    /** The kernel's driver failed. */
    DRIVER(ErrorCode.DEVICE_FAILED),
    /** There are not so many free DPUs. */
    ALLOCATION(ErrorCode.NO_RESOURCES),
    /** The call is not for these DPUs. */
    INVALID_DPU_SET(ErrorCode.INVALID_ARGUMENT),
    /** There is no such DPU thread. */
    INVALID_THREAD_ID(ErrorCode.INVALID_ARGUMENT),
    /** There is no such notification bit. */
    INVALID_NOTIFY_ID(ErrorCode.INVALID_ARGUMENT),
    /** The range is misaligned, or outside WRAM. */
    INVALID_WRAM_ACCESS(ErrorCode.INVALID_ARGUMENT),
    /** The range is misaligned, or outside IRAM. */
    INVALID_IRAM_ACCESS(ErrorCode.INVALID_ARGUMENT),
    /** The range is misaligned, or outside MRAM. */
    INVALID_MRAM_ACCESS(ErrorCode.INVALID_ARGUMENT),
    /** The range is not inside the symbol. */
    INVALID_SYMBOL_ACCESS(ErrorCode.OUT_OF_BOUNDS),
    /** A running DPU has the MRAM. */
    MRAM_BUSY(ErrorCode.WRONG_STATE),
    /** The DPU had a prepared buffer. */
    TRANSFER_ALREADY_SET(ErrorCode.WRONG_STATE),
    /** A parallel transfer was not on WRAM. */
    INVALID_PARALLEL_MEMORY_TRANSFER(ErrorCode.INVALID_ARGUMENT),
    /** An input FIFO stayed full through all retries. */
    WRAM_FIFO_FULL(ErrorCode.LIMIT_EXCEEDED),
    /** The DPU has no program. */
    NO_PROGRAM_LOADED(ErrorCode.WRONG_STATE),
    /** The DPUs did not get their program from one load. */
    DIFFERENT_DPU_PROGRAMS(ErrorCode.WRONG_STATE),
    /** The device's memory is damaged. */
    CORRUPTED_MEMORY(ErrorCode.DEVICE_FAILED),
    /** The DPU is switched off. */
    DPU_DISABLED(ErrorCode.WRONG_STATE),
    /** The DPU has not stopped. */
    DPU_ALREADY_RUNNING(ErrorCode.WRONG_STATE),
    /** The library knows no such transfer. */
    INVALID_MEMORY_TRANSFER(ErrorCode.INVALID_ARGUMENT),
    /** The library knows no such launch. */
    INVALID_LAUNCH_POLICY(ErrorCode.INVALID_ARGUMENT),
    /** The program faulted. */
    DPU_FAULT(ErrorCode.DEVICE_FAILED),
    /** The file is not a program for this backend. */
    ELF_INVALID_FILE(ErrorCode.INVALID_ARGUMENT),
    /** There is no such program. */
    ELF_NO_SUCH_FILE(ErrorCode.NOT_FOUND),
    /** The program lacks a section. */
    ELF_NO_SUCH_SECTION(ErrorCode.INVALID_ARGUMENT),
    /** The DPU did not stop or answer in time. */
    TIMEOUT(ErrorCode.TIMEOUT),
    /** The profile has a bad key or value. */
    INVALID_PROFILE(ErrorCode.INVALID_ARGUMENT),
    /** The program shows the host no such symbol. */
    UNKNOWN_SYMBOL(ErrorCode.NOT_FOUND),
    /** The log cannot be decoded. */
    LOG_FORMAT(ErrorCode.DEVICE_FAILED),
    /** The program has no log. */
    LOG_CONTEXT_MISSING(ErrorCode.WRONG_STATE),
    /** The program printed more than its log holds. */
    LOG_BUFFER_TOO_SMALL(ErrorCode.LIMIT_EXCEEDED),
    /** The module's product data cannot be read. */
    VPD_INVALID_FILE(ErrorCode.DEVICE_FAILED),
    /** The module's product data has no repair. */
    VPD_NO_REPAIR(ErrorCode.DEVICE_FAILED),
    /** The profile gives a rank no thread. */
    NO_THREAD_PER_RANK(ErrorCode.INVALID_ARGUMENT),
    /** A buffer is too short. */
    INVALID_BUFFER_SIZE(ErrorCode.INVALID_ARGUMENT),
    /** A callback that is waited for was marked non-blocking. */
    NONBLOCKING_SYNC_CALLBACK(ErrorCode.INVALID_ARGUMENT),
    /** The chip has fewer tasklets than the program. */
    TOO_MANY_TASKLETS(ErrorCode.LIMIT_EXCEEDED),
    /** A DPU has more blocks than {@code sgXferMaxBlocksPerDpu}. */
    SG_TOO_MANY_BLOCKS(ErrorCode.LIMIT_EXCEEDED),
    /** A DPU's blocks do not add up to the length. */
    SG_LENGTH_MISMATCH(ErrorCode.INVALID_ARGUMENT),
    /** The profile lacks {@code sgXferEnable=true}. */
    SG_NOT_ACTIVATED(ErrorCode.WRONG_STATE),
    /** A scatter-gather transfer was not on MRAM. */
    SG_NOT_MRAM_SYMBOL(ErrorCode.INVALID_ARGUMENT);

    private final ErrorCode code;

    DpuError(ErrorCode code) {
        this.code = code;
    }

    /** {@return the kind of failure that Yonder counts it as} */
    public ErrorCode code() {
        return code;
    }

    /** {@return the name in C, such as {@code DPU_ERR_DPU_FAULT}} */
    public String upmemName() {
        return "DPU_ERR_" + name();
    }
}
