package dev.yonder.backend.soft.processor;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;

/**
 * A tasklet's loads and stores. Each takes the tasklet's first slot, the instruction and the value of its address register.
 * The host may use WRAM meanwhile, so a load has acquire semantics and a store has release semantics.
 */
final class Wram {
    private final MemorySegment memory;
    private final int byteSize;
    private final int[] registers;

    Wram(MemorySegment memory, int[] registers) {
        this.memory = memory;
        this.registers = registers;
        byteSize = (int) memory.byteSize();
    }

    byte loadByte(int base, Instruction in, int pointer) throws Fault {
        byte value = memory.get(JAVA_BYTE, address(base, in, pointer, 1));
        VarHandle.acquireFence();
        return value;
    }

    short loadHalf(int base, Instruction in, int pointer) throws Fault {
        short value = memory.get(JAVA_SHORT_UNALIGNED, address(base, in, pointer, 2));
        VarHandle.acquireFence();
        return in.bigEndian ? Short.reverseBytes(value) : value;
    }

    int loadWord(int base, Instruction in, int pointer) throws Fault {
        int value = memory.get(JAVA_INT_UNALIGNED, address(base, in, pointer, 4));
        VarHandle.acquireFence();
        return in.bigEndian ? Integer.reverseBytes(value) : value;
    }

    long loadPair(int base, Instruction in, int pointer) throws Fault {
        long value = memory.get(JAVA_LONG_UNALIGNED, address(base, in, pointer, 8));
        VarHandle.acquireFence();
        return in.bigEndian ? Long.reverseBytes(value) : value;
    }

    void storeByte(int base, Instruction in, int pointer, int value) throws Fault {
        VarHandle.releaseFence();
        memory.set(JAVA_BYTE, address(base, in, pointer, 1), (byte) value);
    }

    void storeHalf(int base, Instruction in, int pointer, int value) throws Fault {
        VarHandle.releaseFence();
        short half = (short) value;
        memory.set(JAVA_SHORT_UNALIGNED, address(base, in, pointer, 2), in.bigEndian ? Short.reverseBytes(half) : half);
    }

    void storeWord(int base, Instruction in, int pointer, int value) throws Fault {
        VarHandle.releaseFence();
        memory.set(
                JAVA_INT_UNALIGNED, address(base, in, pointer, 4), in.bigEndian ? Integer.reverseBytes(value) : value);
    }

    void storePair(int base, Instruction in, int pointer, long value) throws Fault {
        VarHandle.releaseFence();
        memory.set(JAVA_LONG_UNALIGNED, address(base, in, pointer, 8), in.bigEndian ? Long.reverseBytes(value) : value);
    }

    private int address(int base, Instruction in, int pointer, int size) throws Fault {
        int address = in.safe ? safeAddress(base, in, pointer, size) : pointer + in.constant;
        if (Integer.compareUnsigned(address, byteSize) >= 0 || (address & (size - 1)) != 0) {
            throw fault(
                    base,
                    address,
                    size,
                    (address & (size - 1)) != 0
                            ? "which is not a multiple of " + size
                            : "outside the " + byteSize + " bytes of WRAM");
        }
        return address;
    }

    /** As published, an access of more than one byte must also end before the bound. */
    private int safeAddress(int base, Instruction in, int pointer, int size) throws Fault {
        int address = (pointer & 0xffff) + in.constant;
        int bound = pointer >>> 16;
        if (address + (size == 1 ? 0 : size) >= bound) {
            throw fault(base, address, size, "which reaches the bound 0x%x of its safe pointer".formatted(bound));
        }
        return address;
    }

    private Fault fault(int base, int address, int size, String why) {
        return new Fault(
                registers,
                base,
                "had a memory fault: it accessed %d byte%s at WRAM address 0x%x, %s"
                        .formatted(size, size == 1 ? "" : "s", address, why));
    }
}
