package dev.yonder.backend.soft;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.backend.soft.processor.PerformanceCounter;
import dev.yonder.dpu.Direction;
import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuException;
import dev.yonder.dpu.DpuMemory;
import dev.yonder.linux.FreeMemory;
import dev.yonder.linux.SparseMemory;
import dev.yonder.spi.dpu.Device;
import dev.yonder.spi.dpu.Transfer;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The memories and doorbells of a set's DPUs, whatever runs on them. This class only wraps the device's state, which is
 * a map of JDK objects so that the next version of this bundle can use it.
 */
final class Hardware {
    static final int LOG_BYTES = 1 << 20;

    private static final int STATE_VERSION = 2;
    /** WRAM and then IRAM, each on pages of its own. */
    private static final long LOCAL_STRIDE = 2 * MachineSpec.MAX_WRAM;

    final String chip;
    final int tasklets;
    final int atomicBits;
    final long timeoutNs;
    private final Device device;
    /** Each DPU's MRAM, and then the log of its Java kernel. */
    private final MemorySegment mramAndLogs;
    /** Unmapped only when unreachable, since a kernel may keep a piece of WRAM for longer than it should. */
    private final MemorySegment wramAndIram;

    private final Semaphore[] doorbells;
    private final AtomicReferenceArray<@Nullable Runnable> writeListeners;
    private final Object[] programs;
    private final long[][] performanceCounters;
    private final int[] logLengths;
    private final long[] mramWritten;

    @SuppressWarnings("unchecked")
    Hardware(Device device) {
        Map<?, ?> state = (Map<?, ?>) device.state();
        if (!Integer.valueOf(STATE_VERSION).equals(state.get("version"))) {
            throw new YonderException(
                    ErrorCode.BACKEND_GONE, "the set is from a version of dpu-soft with another layout");
        }
        this.device = device;
        mramAndLogs = stateEntry(state, "main", MemorySegment.class);
        wramAndIram = stateEntry(state, "local", MemorySegment.class);
        doorbells = stateEntry(state, "doorbells", Semaphore[].class);
        writeListeners = stateEntry(state, "writeListeners", AtomicReferenceArray.class);
        programs = stateEntry(state, "programs", Object[].class);
        performanceCounters = stateEntry(state, "performanceCounters", long[][].class);
        logLengths = stateEntry(state, "logLengths", int[].class);
        mramWritten = stateEntry(state, "mramWritten", long[].class);
        chip = stateEntry(state, "chip", String.class);
        tasklets = stateEntry(state, "tasklets", Integer.class);
        atomicBits = stateEntry(state, "atomicBits", Integer.class);
        timeoutNs = stateEntry(state, "timeoutNs", Long.class);
    }

    private static <T> T stateEntry(Map<?, ?> state, String name, Class<T> type) {
        return type.cast(Objects.requireNonNull(state.get(name), name));
    }

    static Device build(MachineSpec machine, List<Integer> rankSizes) {
        int dpus = rankSizes.stream().mapToInt(Integer::intValue).sum();
        Arena arena = Arena.ofShared();
        try {
            MemorySegment wramAndIram = SparseMemory.map(dpus * LOCAL_STRIDE, Arena.ofAuto());
            Map<String, Object> state = new HashMap<>();
            state.put("version", STATE_VERSION);
            state.put("main", SparseMemory.map(dpus * (machine.mramBytes() + LOG_BYTES), arena));
            state.put("local", wramAndIram);
            state.put(
                    "doorbells",
                    Stream.generate(() -> new Semaphore(0)).limit(dpus).toArray(Semaphore[]::new));
            state.put("writeListeners", new AtomicReferenceArray<>(dpus));
            state.put("programs", new Object[dpus]);
            state.put("performanceCounters", new long[dpus][PerformanceCounter.STATE_LENGTH]);
            state.put("logLengths", new int[dpus]);
            state.put("mramWritten", new long[dpus]);
            state.put("chip", machine.chip());
            state.put("tasklets", machine.tasklets());
            state.put("atomicBits", machine.atomicBits());
            state.put("timeoutNs", machine.timeoutNs());
            Map<DpuMemory, Long> sizes = Map.of(
                    DpuMemory.MRAM, machine.mramBytes(),
                    DpuMemory.WRAM, machine.wramBytes(),
                    DpuMemory.IRAM, machine.iramBytes());
            return new Device(rankSizes, sizes, state, List.of(arena, SparseMemory.discardOnClose(wramAndIram)));
        } catch (IOException e) {
            arena.close();
            throw new DpuException(DpuError.ALLOCATION, String.valueOf(e.getMessage()));
        }
    }

    long sizeOf(DpuMemory memory) {
        return device.sizeOf(memory);
    }

    MemorySegment memory(int dpu, DpuMemory memory) {
        long size = sizeOf(memory);
        return switch (memory) {
            case MRAM -> mramAndLogs.asSlice(dpu * (size + LOG_BYTES), size);
            case WRAM -> wramAndIram.asSlice(dpu * LOCAL_STRIDE, size);
            case IRAM -> wramAndIram.asSlice(dpu * LOCAL_STRIDE + MachineSpec.MAX_WRAM, size);
        };
    }

    /** Zeroes WRAM, IRAM and the performance counter, and empties the log. */
    void reset(int dpu) {
        SparseMemory.discard(wramAndIram.asSlice(dpu * LOCAL_STRIDE, LOCAL_STRIDE));
        Arrays.fill(performanceCounters[dpu], 0);
        clearLog(dpu);
    }

    /** Returns the state of the program that was last loaded on the DPU. */
    Object program(int dpu) {
        return programs[dpu];
    }

    void setProgram(int dpu, Object state) {
        programs[dpu] = state;
    }

    long[] performanceCounter(int dpu) {
        return performanceCounters[dpu];
    }

    /** The listener runs whenever the doorbell is rung, on the transfer's thread. It serves a DPU that has no thread to wait on. */
    void setWriteListener(int dpu, @Nullable Runnable listener) {
        writeListeners.set(dpu, listener);
    }

    /** The host rings it after it has written to the WRAM of a DPU that may be running. */
    Semaphore doorbell(int dpu) {
        return doorbells[dpu];
    }

    void transfer(Transfer transfer, ParallelCopier copier) {
        DpuMemory memory = transfer.symbol().memory();
        boolean writes = transfer.direction() == Direction.TO_DPU;
        boolean takesMemory = writes && memory == DpuMemory.MRAM && requireRoom(transfer);
        copier.forEach(List.copyOf(transfer.blocks().keySet()), transfer.length(), dpu -> {
            MemorySegment image = memory(dpu, memory).asSlice(transfer.address(), transfer.length());
            if (takesMemory) {
                copyInSteps(transfer, dpu, image);
            } else {
                transfer.copy(dpu, 0, image);
            }
            if (writes && transfer.parallel()) {
                ringDoorbell(dpu);
            }
        });
    }

    private void ringDoorbell(int dpu) {
        Runnable listener = writeListeners.get(dpu);
        if (listener != null) {
            listener.run();
        } else if (doorbells[dpu].availablePermits() == 0) {
            doorbells[dpu].release();
        }
    }

    /** Says whether a transfer reaches further into MRAM than before, and refuses it if there is no memory for that. */
    private boolean requireRoom(Transfer transfer) {
        long newBytes = 0;
        for (int dpu : transfer.blocks().keySet()) {
            newBytes += newBytesOf(transfer, dpu);
        }
        try {
            FreeMemory.require(newBytes);
        } catch (IOException e) {
            throw mramIsFull(e);
        }
        return newBytes > 0;
    }

    private long newBytesOf(Transfer transfer, int dpu) {
        return Math.clamp(transfer.address() + transfer.length() - mramWritten[dpu], 0, transfer.length());
    }

    /** Fails part of the way if others take the room meanwhile. */
    private void copyInSteps(Transfer transfer, int dpu, MemorySegment image) {
        long newBytes = newBytesOf(transfer, dpu);
        long oldBytes = image.byteSize() - newBytes;
        transfer.copy(dpu, 0, image.asSlice(0, oldBytes));
        try {
            for (long done = 0, step; done < newBytes; done += step) {
                step = FreeMemory.nextStep(newBytes, done);
                transfer.copy(dpu, oldBytes + done, image.asSlice(oldBytes + done, step));
            }
        } catch (IOException e) {
            throw mramIsFull(e);
        }
        mramWritten[dpu] = Math.max(mramWritten[dpu], transfer.address() + transfer.length());
    }

    private static YonderException mramIsFull(IOException cause) {
        return new YonderException(ErrorCode.NO_RESOURCES, "the software device's MRAM is full: " + cause.getMessage());
    }

    MramMeter newMramMeter(int dpu) {
        return new MramMeter(mramWritten[dpu]);
    }

    private MemorySegment logBuffer(int dpu) {
        long mramBytes = sizeOf(DpuMemory.MRAM);
        return mramAndLogs.asSlice(dpu * (mramBytes + LOG_BYTES) + mramBytes, LOG_BYTES);
    }

    void clearLog(int dpu) {
        logLengths[dpu] = 0;
    }

    /** Called only by the running DPU. */
    void appendToLog(int dpu, byte[] text) {
        int length = logLengths[dpu];
        boolean fits = text.length <= LOG_BYTES - length;
        if (fits) {
            MemorySegment.copy(text, 0, logBuffer(dpu), JAVA_BYTE, length, text.length);
        }
        logLengths[dpu] = fits ? length + text.length : LOG_BYTES + 1;
    }

    String log(int dpu) {
        if (logLengths[dpu] > LOG_BYTES) {
            throw new DpuException(
                    DpuError.LOG_BUFFER_TOO_SMALL, "the launch printed more than " + LOG_BYTES + " bytes", dpu, null);
        }
        return new String(logBuffer(dpu).asSlice(0, logLengths[dpu]).toArray(JAVA_BYTE), UTF_8);
    }
}
