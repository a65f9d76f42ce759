package dev.yonder.backend.soft.processor;

import static dev.yonder.backend.soft.processor.Operation.*;
import static dev.yonder.backend.soft.processor.Registers.PC;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.LongConsumer;
import java.util.stream.IntStream;

/**
 * One DPU from its boot until it stops. One thread uses it at a time, and the outcome does not depend on how the run is cut
 * into calls.
 *
 * <p>The chip changes tasklets after each instruction. Doing that here would defeat the host's branch prediction, and cost
 * most of the speed. So in its turn a tasklet runs up to {@link #TURN_INSTRUCTIONS} ahead of the {@link Timeline}, as long as
 * it uses only registers and WRAM. It executes any other instruction at the start of a turn, and so in the chip's order.
 */
public final class Processor {
    public static final int CYCLES_PER_SECOND = 350_000_000;

    /** At most {@link Timeline#MAX_ROUNDS}. */
    private static final int TURN_INSTRUCTIONS = 60;

    private static final int ATOMIC_BITS = 256;
    /** In place of the next instruction of a tasklet that gets no turn until something else gives it one. */
    private static final int SUSPENDED = -1;

    private final Chip chip;
    private final Memories memories;
    private final PerformanceCounter counter;
    private final int[][] registers;
    /** The sign of each is the atomic bit, and its low bits are the tasklets that spin on it. */
    private final int[] atomicBits = new int[ATOMIC_BITS];

    private final Timeline timeline = new Timeline();
    private final Wram wram;
    private final LoopDetector loops;
    private Code code;
    /** The run bits that belong to no tasklet. */
    private long notifications;

    /** A chip has a run bit for each tasklet, and the rest are for notifications. */
    public record Chip(int tasklets, int runBits, boolean countsBoth) {}

    /** {@code beforeMramWrite} takes the address, and may throw to end the run. */
    public record Memories(MemorySegment wram, MemorySegment mram, MemorySegment iram, LongConsumer beforeMramWrite) {}

    public enum State {
        RUNNING,
        /** It repeats the same steps, unless the host writes to its WRAM or has done so since {@link #noteHostWrite}. */
        LOOPING,
        STOPPED
    }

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
        registers = new int[chip.tasklets][];
        Arrays.setAll(registers, Registers::forTasklet);
        wram = new Wram(memories.wram);
        loops = new LoopDetector(registers, this::sharedState, memories.wram);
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
                LoopDetector.class,
                Operation.class,
                PerformanceCounter.class,
                Pipeline.class,
                Processor.class,
                Registers.class,
                Steps.class,
                Timeline.class,
                Wram.class);
    }

    public long cycles() {
        return timeline.cycles();
    }

    /** After a fault, it counts up to the round in which that turn began. */
    public long instructions() {
        return timeline.instructions();
    }

    /** Returns the index of each running tasklet's next instruction. */
    public SortedMap<Integer, Integer> programCounters() {
        SortedMap<Integer, Integer> counters = new TreeMap<>();
        for (int rest = timeline.running(); rest != 0; rest &= rest - 1) {
            int tasklet = Integer.numberOfTrailingZeros(rest);
            counters.put(tasklet, registers[tasklet][PC]);
        }
        return counters;
    }

    public void noteHostWrite() {
        loops.noteHostWrite(cycles());
    }

    /** Leaves the performance counter as the next launch must find it. */
    public void end() {
        int _ = counter.read(cycles(), instructions());
    }

    /** Runs for about so many more cycles, unless it stops or loops. Do not call it after a fault. */
    public State run(int moreCycles) throws Fault {
        long end = cycles() + moreCycles;
        do {
            while (timeline.due() != 0) {
                runTurn(timeline.takeTurn());
            }
            boolean goesOn = timeline.advance();
            if (timeline.running() == 0) {
                return State.STOPPED;
            }
            if (!goesOn || loops.hasRepeated(timeline)) {
                return State.LOOPING;
            }
        } while (cycles() < end);
        return State.RUNNING;
    }

    private int[] sharedState() {
        IntStream notificationBits = IntStream.of((int) notifications, (int) (notifications >>> Integer.SIZE));
        return IntStream.concat(IntStream.concat(Arrays.stream(atomicBits), notificationBits), timeline.state())
                .toArray();
    }

    private void runTurn(int tasklet) throws Fault {
        int[] r = registers[tasklet];
        try {
            Instruction[] instructions = code.instructions;
            if (r[PC] >= instructions.length) {
                throw new Fault("left the IRAM, which has " + instructions.length + " instructions");
            }
            Instruction first = instructions[r[PC]];
            int executed = 0;
            if (isOrdered(first.operation)) {
                int next = executeOrdered(tasklet, r, first);
                if (next == SUSPENDED) {
                    return;
                }
                r[PC] = next;
                executed = 1;
            }
            int most = loops.isWatching() ? 1 : TURN_INSTRUCTIONS;
            timeline.schedule(tasklet, executed + Pipeline.run(instructions, r, wram, most - executed));
        } catch (Fault fault) {
            throw fault.at(tasklet, r[PC]);
        }
    }

    /** Returns the index of the next instruction, or stores it and returns {@link #SUSPENDED}. */
    private int executeOrdered(int tasklet, int[] r, Instruction in) throws Fault {
        int a = r[in.a];
        int b = r[in.b] | in.immediate;
        int next = r[PC] + 1;
        return switch (in.operation) {
            case ACQUIRE -> acquire(tasklet, r, in, bitIndex(a + b));
            case RELEASE -> Pipeline.finish(r, in, a, b, release(tasklet, bitIndex(a + b)), next);
            case LDMA, LDMAI, SDMA -> {
                transfer(tasklet, in, a, b);
                yield suspend(r, next);
            }
            case BOOT, RESUME, READ_RUN, CLR_RUN -> {
                int after = Pipeline.finish(r, in, a, b, changeRunBit(in.operation, bitIndex(a + b)), next);
                yield (timeline.running() & 1 << tasklet) == 0 ? suspend(r, after) : after;
            }
            case STOP -> {
                timeline.stop(tasklet);
                yield suspend(r, Pipeline.finish(r, in, a, b, 1, next));
            }
            case TIME, TIME_CFG -> Pipeline.finish(r, in, a, b, time(tasklet, in.operation, b), next);
            case FAULT -> throw Fault.raised(in.constant);
            case HASH -> throw new Fault("executed 'hash', whose result UPMEM has not published");
            default -> throw new Fault("executed 0x%012x, which is no published instruction".formatted(in.word));
        };
    }

    private static int suspend(int[] r, int next) {
        r[PC] = next;
        return SUSPENDED;
    }

    private static int bitIndex(int address) {
        return (address ^ address >>> 8) & 0xff;
    }

    /** A tasklet that would only repeat this instruction stays active, but gets no turn until the bit is released. */
    private int acquire(int tasklet, int[] r, Instruction in, int index) {
        int before = atomicBits[index] >>> 31;
        int next = Pipeline.finish(r, in, 0, 0, before, r[PC] + 1);
        boolean spins = before != 0 && next == r[PC];
        atomicBits[index] |= Integer.MIN_VALUE | (spins ? 1 << tasklet : 0);
        return spins ? SUSPENDED : next;
    }

    /** Returns the bit as it was. Of the tasklets that spin on it, the one whose instruction comes next gets a turn. */
    private int release(int tasklet, int index) {
        int before = atomicBits[index] >>> 31;
        int spinning = atomicBits[index] & Integer.MAX_VALUE;
        if (before != 0 && spinning != 0) {
            int later = spinning & -1 << tasklet;
            int first = Integer.numberOfTrailingZeros(later == 0 ? spinning : later);
            timeline.schedule(first, later == 0 ? 1 : 0);
            spinning &= ~(1 << first);
        }
        atomicBits[index] = spinning;
        return before;
    }

    /** Returns the bit as it was. A tasklet that is running is neither booted nor resumed. */
    private int changeRunBit(int operation, int index) throws Fault {
        if (index >= chip.runBits) {
            throw new Fault("used run bit " + index + ", and the chip has " + chip.runBits);
        }
        int before = (int) ((notifications | timeline.running()) >>> index) & 1;
        if (operation == READ_RUN || before == (operation == CLR_RUN ? 0 : 1)) {
            return before;
        }
        if (index >= chip.tasklets) {
            notifications ^= 1L << index;
        } else if (operation == CLR_RUN) {
            stopOther(index);
        } else {
            registers[index][PC] = operation == BOOT ? 0 : registers[index][PC];
            timeline.start(index);
        }
        return before;
    }

    /** If a release has just given the tasklet its turn, the others that spin must not wait for it. So they all try again. */
    private void stopOther(int tasklet) {
        for (int index = 0; index < ATOMIC_BITS; index++) {
            for (int rest = atomicBits[index] & Integer.MAX_VALUE; rest != 0; rest &= rest - 1) {
                timeline.schedule(Integer.numberOfTrailingZeros(rest), 1);
            }
            atomicBits[index] &= Integer.MIN_VALUE;
        }
        timeline.cancelTurn(tasklet);
        timeline.stop(tasklet);
    }

    private int time(int tasklet, int operation, int configuration) {
        loops.noteOutsideUse();
        int place = timeline.placeInRound(tasklet);
        int value = counter.read(cycles() + place, instructions() + place);
        if (operation == TIME_CFG) {
            counter.configure(configuration);
        }
        return value;
    }

    /** Moves the data at once, and makes the tasklet wait for as long as that takes. The low 3 bits of addresses are dropped. */
    private void transfer(int tasklet, Instruction in, int localAndSize, int mramPointer) throws Fault {
        loops.noteOutsideUse();
        boolean loadsCode = in.operation == LDMAI;
        MemorySegment local = loadsCode ? memories.iram : memories.wram;
        long localAddress = localAndSize & 0xfffff8;
        long mramAddress = Integer.toUnsignedLong(mramPointer & -8);
        int bytes = 8 * (1 + ((in.constant + (localAndSize >>> 24)) & 0xff));
        checkRange(loadsCode ? "IRAM" : "WRAM", local, localAddress, bytes);
        checkRange("MRAM", memories.mram, mramAddress, bytes);
        VarHandle.releaseFence();
        if (in.operation == SDMA) {
            memories.beforeMramWrite.accept(mramAddress);
            MemorySegment.copy(local, localAddress, memories.mram, mramAddress, bytes);
        } else {
            MemorySegment.copy(memories.mram, mramAddress, local, localAddress, bytes);
        }
        VarHandle.acquireFence();
        if (loadsCode) {
            code = code.updatedFrom(local);
        }
        timeline.awaitDma(tasklet, in.operation != SDMA, bytes);
    }

    private static void checkRange(String name, MemorySegment memory, long address, int bytes) throws Fault {
        if (address + bytes > memory.byteSize()) {
            throw new Fault("had a DMA fault: it moved %d bytes at %s address 0x%x, and %s has %d"
                    .formatted(bytes, name, address, name, memory.byteSize()));
        }
    }
}
