package dev.yonder.backend.soft.processor;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * A tasklet's loads and stores. Each takes the instruction and the value of its address register.
 * The host may use WRAM meanwhile, so a load has acquire semantics and a store has release semantics.
 */
final class Wram {
    /** Far quicker than a segment until the optimising compiler has run. */
    private final ByteBuffer memory;

    private final int byteSize;

    Wram(MemorySegment memory) {
        this.memory = memory.asByteBuffer().order(ByteOrder.LITTLE_ENDIAN);
        byteSize = (int) memory.byteSize();
    }

    byte loadByte(Instruction in, int pointer) throws Fault {
        byte value = memory.get(address(in, pointer, 1));
        VarHandle.acquireFence();
        return value;
    }

    short loadHalf(Instruction in, int pointer) throws Fault {
        short value = memory.getShort(address(in, pointer, 2));
        VarHandle.acquireFence();
        return in.bigEndian ? Short.reverseBytes(value) : value;
    }

    int loadWord(Instruction in, int pointer) throws Fault {
        int value = memory.getInt(address(in, pointer, 4));
        VarHandle.acquireFence();
        return in.bigEndian ? Integer.reverseBytes(value) : value;
    }

    long loadPair(Instruction in, int pointer) throws Fault {
        long value = memory.getLong(address(in, pointer, 8));
        VarHandle.acquireFence();
        return in.bigEndian ? Long.reverseBytes(value) : value;
    }

    void storeByte(Instruction in, int pointer, int value) throws Fault {
        VarHandle.releaseFence();
        memory.put(address(in, pointer, 1), (byte) value);
    }

    void storeHalf(Instruction in, int pointer, int value) throws Fault {
        VarHandle.releaseFence();
        short half = (short) value;
        memory.putShort(address(in, pointer, 2), in.bigEndian ? Short.reverseBytes(half) : half);
    }

    void storeWord(Instruction in, int pointer, int value) throws Fault {
        VarHandle.releaseFence();
        memory.putInt(address(in, pointer, 4), in.bigEndian ? Integer.reverseBytes(value) : value);
    }

    void storePair(Instruction in, int pointer, long value) throws Fault {
        VarHandle.releaseFence();
        memory.putLong(address(in, pointer, 8), in.bigEndian ? Long.reverseBytes(value) : value);
    }

    private int address(Instruction in, int pointer, int size) throws Fault {
        int address = in.safe ? safeAddress(in, pointer, size) : pointer + in.constant;
        if (Integer.compareUnsigned(address, byteSize) >= 0 || (address & (size - 1)) != 0) {
            throw fault(
                    address,
                    size,
                    (address & (size - 1)) != 0
                            ? "which is not a multiple of " + size
                            : "outside the " + byteSize + " bytes of WRAM");
        }
        return address;
    }

    /** As published, an access of more than one byte must also end before the bound. */
    private static int safeAddress(Instruction in, int pointer, int size) throws Fault {
        int address = (pointer & 0xffff) + in.constant;
        int bound = pointer >>> 16;
        if (address + (size == 1 ? 0 : size) >= bound) {
            throw fault(address, size, "which reaches the bound 0x%x of its safe pointer".formatted(bound));
        }
        return address;
    }

    private static Fault fault(int address, int size, String why) {
        return new Fault("had a memory fault: it accessed %d byte%s at WRAM address 0x%x, %s"
                .formatted(size, size == 1 ? "" : "s", address, why));
    }
}
