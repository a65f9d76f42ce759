package dev.yonder.dpu;

/** The memories of a DPU. */
public enum DpuMemory {
    /** The working memory, up to 64 KiB. */
    WRAM(4),
    /** The main memory, up to 64 MiB, which a program reaches by DMA. */
    MRAM(8),
    /** The instructions, up to 4,096 of 8 bytes. */
    IRAM(8);

    private final int alignment;

    DpuMemory(int alignment) {
        this.alignment = alignment;
    }

    /** {@return what the address and the length of a host's transfer must be multiples of} */
    public int alignment() {
        return alignment;
    }
}
