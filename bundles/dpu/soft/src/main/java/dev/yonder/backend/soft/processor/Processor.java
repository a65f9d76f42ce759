package dev.yonder.backend.soft.processor;

import static dev.yonder.backend.soft.processor.Registers.PC;
import static dev.yonder.backend.soft.processor.Registers.STRIDE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * One DPU from its boot until it stops: which tasklets run, and what time it is. One thread uses it at a time.
 *
 * <p>Tasklets take turns, one instruction each and in the order of their ids. A round takes a cycle for each ready tasklet,
 * and at least {@link #PIPELINE_CYCLES}. The outcome does not depend on how the caller cuts the run into calls.
 */
public final class Processor {
    public static final int CYCLES_PER_SECOND = 350_000_000;

    /** A tasklet issues an instruction at most once in so many cycles. */
    private static final int PIPELINE_CYCLES = 11;

    private static final int ATOMIC_BITS = 256;
    /** The longest loop, in rounds, that {@link #isLooping} finds. */
    private static final int LONGEST_LOOP = 256;

    private final Chip chip;
    private final Memories memories;
    private final PerformanceCounter counter;
    private final int[] registers;
    private final boolean[] atomicBits = new boolean[ATOMIC_BITS];
    private final Pipeline pipeline;
    private final DmaQueue dma = new DmaQueue();
    private Code code;
    /** A bit for each tasklet that runs, and above them the notification bits. */
    private long runBits = 1;
    /** The tasklets of the rounds that are being executed. The totals do not include those rounds yet. */
    private int ready;

    private long cycles;
    private long instructions;
    /** Counts the instructions that use MRAM or the time. */
    private long outsideUses;

    /** @param runBits one for each tasklet, and the rest for notifications */
    public record Chip(int tasklets, int runBits, boolean countsBoth) {}

    public record Memories(MemorySegment wram, MemorySegment mram, MemorySegment iram) {}

    /**
     * Boots tasklet 0.
     *
     * @param code what the IRAM holds
     * @param counterState of {@link PerformanceCounter#STATE_LENGTH}, as the DPU's last launch left it
     */
    public Processor(Chip chip, Memories memories, Code code, long[] counterState) {
        this.chip = chip;
        this.memories = memories;
        this.code = code;
        counter = new PerformanceCounter(counterState, chip.countsBoth);
        registers = Registers.forTasklets(chip.tasklets);
        pipeline = new Pipeline(this, registers, atomicBits, new Wram(memories.wram, registers));
    }

    /** Lists the top-level classes of this package. */
    public static List<Class<?>> classes() {
        return List.of(
                Arithmetic.class,
                Code.class,
                Condition.class,
                ConditionCodes.class,
                Decoder.class,
                DmaQueue.class,
                Fault.class,
                Instruction.class,
                Operation.class,
                PerformanceCounter.class,
                Pipeline.class,
                Processor.class,
                Registers.class,
                Wram.class);
    }

    public long cycles() {
        return cycles;
    }

    /** After a fault, it leaves out those of the last round. */
    public long instructions() {
        return instructions;
    }

    public boolean hasStopped() {
        return running() == 0;
    }

    private int running() {
        return (int) runBits & ((1 << chip.tasklets) - 1);
    }

    /** Returns the index of each running tasklet's next instruction. */
    public SortedMap<Integer, Integer> programCounters() {
        SortedMap<Integer, Integer> counters = new TreeMap<>();
        for (int rest = running(); rest != 0; rest &= rest - 1) {
            int tasklet = Integer.numberOfTrailingZeros(rest);
            counters.put(tasklet, registers[tasklet * STRIDE + PC]);
        }
        return counters;
    }

    /** Runs until it stops, or to the end of the round in which so many more cycles have passed. Do not call it after a fault. */
    public void run(int moreCycles) throws Fault {
        long end = cycles + moreCycles;
        while (cycles < end && !hasStopped()) {
            ready = running() & ~dma.waitingAt(cycles);
            if (ready == 0) {
                cycles = dma.nextEnd();
                continue;
            }
            try {
                int rounds = Math.ceilDiv((int) (Math.min(end, dma.nextEnd()) - cycles), roundCycles());
                pipeline.execute(code.instructions, ready, rounds);
            } finally {
                cycles += (long) pipeline.roundsDone * roundCycles();
                instructions += (long) pipeline.roundsDone * Integer.bitCount(ready);
            }
        }
    }

    /** Leaves the performance counter as the next launch must find it. */
    public void end() {
        int _ = counter.read(cycles, instructions);
    }

    private int roundCycles() {
        return Math.max(PIPELINE_CYCLES, Integer.bitCount(ready));
    }

    /**
     * Runs some rounds, and says whether the DPU's whole state came back to what it was. If so, it will loop until the host
     * writes to its WRAM, or has done so since this call began.
     */
    public boolean isLooping() throws Fault {
        if (dma.waitingAt(cycles) != 0) {
            return false;
        }
        int[] registersBefore = registers.clone();
        boolean[] atomicBitsBefore = atomicBits.clone();
        long runBitsBefore = runBits;
        long usesBefore = outsideUses;
        // WRAM is copied only once the rest has repeated.
        MemorySegment wramBefore = null;
        for (int round = 0; round < LONGEST_LOOP; round++) {
            run(1);
            if (hasStopped() || outsideUses != usesBefore) {
                return false;
            }
            if (runBits == runBitsBefore
                    && Arrays.equals(registers, registersBefore)
                    && Arrays.equals(atomicBits, atomicBitsBefore)) {
                if (wramBefore != null) {
                    return memories.wram.mismatch(wramBefore) < 0;
                }
                wramBefore = MemorySegment.ofArray(memories.wram.toArray(JAVA_LONG));
                round = -1;
            }
        }
        return false;
    }

    // The pipeline calls the rest, with the first slot of the tasklet and the number of the round in its call.

    void stop(int base) {
        runBits &= ~(1L << base / STRIDE);
    }

    /** Returns the bit as it was. A tasklet that is running is neither booted nor resumed. */
    int changeRunBit(int base, Operation operation, int index) throws Fault {
        if (index >= chip.runBits) {
            throw new Fault(registers, base, "used run bit " + index + ", and the chip has " + chip.runBits);
        }
        int before = (int) (runBits >>> index) & 1;
        if (operation == Operation.CLR_RUN) {
            runBits &= ~(1L << index);
        } else if (operation != Operation.READ_RUN) {
            runBits |= 1L << index;
        }
        if (operation == Operation.BOOT && before == 0 && index < chip.tasklets) {
            registers[index * STRIDE + PC] = 0;
        }
        return before;
    }

    int time(int base, Operation operation, int configuration, int round) {
        outsideUses++;
        long issued = instructions + (long) round * Integer.bitCount(ready) + placeInRound(base);
        int value = counter.read(cycleOf(base, round), issued);
        if (operation == Operation.TIME_CFG) {
            counter.configure(configuration);
        }
        return value;
    }

    private long cycleOf(int base, int round) {
        return cycles + (long) round * roundCycles() + placeInRound(base);
    }

    private int placeInRound(int base) {
        return Integer.bitCount(ready & ((1 << base / STRIDE) - 1));
    }

    /** Moves the data at once, and makes the tasklet wait for as long as that takes. The low 3 bits of addresses are dropped. */
    void transfer(int base, Instruction in, int localAndSize, int mramPointer, int round) throws Fault {
        outsideUses++;
        boolean loadsCode = in.operation == Operation.LDMAI;
        MemorySegment local = loadsCode ? memories.iram : memories.wram;
        long localAddress = localAndSize & 0xfffff8;
        long mramAddress = Integer.toUnsignedLong(mramPointer & -8);
        int bytes = 8 * (1 + ((in.constant + (localAndSize >>> 24)) & 0xff));
        checkRange(base, loadsCode ? "IRAM" : "WRAM", local, localAddress, bytes);
        checkRange(base, "MRAM", memories.mram, mramAddress, bytes);
        VarHandle.releaseFence();
        if (in.operation == Operation.SDMA) {
            MemorySegment.copy(local, localAddress, memories.mram, mramAddress, bytes);
        } else {
            MemorySegment.copy(memories.mram, mramAddress, local, localAddress, bytes);
        }
        VarHandle.acquireFence();
        if (loadsCode) {
            code = code.updatedFrom(local);
        }
        dma.add(base / STRIDE, cycleOf(base, round), in.operation != Operation.SDMA, bytes);
    }

    private void checkRange(int base, String name, MemorySegment memory, long address, int bytes) throws Fault {
        if (address + bytes > memory.byteSize()) {
            throw new Fault(
                    registers,
                    base,
                    "had a DMA fault: it moved %d bytes at %s address 0x%x, and %s has %d"
                            .formatted(bytes, name, address, name, memory.byteSize()));
        }
    }
}
