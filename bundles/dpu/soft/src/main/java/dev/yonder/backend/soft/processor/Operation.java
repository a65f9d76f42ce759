package dev.yonder.backend.soft.processor;

/**
 * What an instruction does. The names are the mnemonics, but for the few that have a comment.
 *
 * <p>The numbers are far apart, so that the JIT makes a tree of comparisons for a switch on them. For an enum it makes an
 * indirect jump, which a processor with Spectre mitigations may never predict. That halves the interpreter's speed.
 */
final class Operation {
    static final int ADD = 0x000;
    static final int ADDC = 0x010;
    static final int SUB = 0x020;
    static final int SUBC = 0x030;
    static final int RSUB = 0x040;
    static final int RSUBC = 0x050;
    /** These two move a safe pointer. */
    static final int ADD_SAFE = 0x060;

    static final int SUB_SAFE = 0x070;
    static final int AND = 0x080;
    static final int ANDN = 0x090;
    static final int NAND = 0x0a0;
    static final int OR = 0x0b0;
    static final int ORN = 0x0c0;
    static final int NOR = 0x0d0;
    static final int XOR = 0x0e0;
    static final int NXOR = 0x0f0;
    static final int LSL = 0x100;
    static final int LSL1 = 0x110;
    static final int LSLX = 0x120;
    static final int LSL1X = 0x130;
    static final int LSR = 0x140;
    static final int LSR1 = 0x150;
    static final int LSRX = 0x160;
    static final int LSR1X = 0x170;
    static final int ASR = 0x180;
    static final int ROL = 0x190;
    static final int ROR = 0x1a0;
    static final int LSL_ADD = 0x1b0;
    static final int LSL_SUB = 0x1c0;
    static final int LSR_ADD = 0x1d0;
    static final int ROL_ADD = 0x1e0;
    static final int CAO = 0x1f0;
    static final int CLO = 0x200;
    static final int CLS = 0x210;
    static final int CLZ = 0x220;
    static final int EXTUB = 0x230;
    static final int EXTSB = 0x240;
    static final int EXTUH = 0x250;
    static final int EXTSH = 0x260;
    static final int SATS = 0x270;
    static final int CMPB4 = 0x280;
    static final int MUL_UL_UL = 0x290;
    static final int MUL_UL_UH = 0x2a0;
    static final int MUL_UH_UL = 0x2b0;
    static final int MUL_UH_UH = 0x2c0;
    static final int MUL_SL_SL = 0x2d0;
    static final int MUL_SL_SH = 0x2e0;
    static final int MUL_SH_SL = 0x2f0;
    static final int MUL_SH_SH = 0x300;
    static final int MUL_SL_UL = 0x310;
    static final int MUL_SL_UH = 0x320;
    static final int MUL_SH_UL = 0x330;
    static final int MUL_SH_UH = 0x340;
    static final int MUL_STEP = 0x350;
    static final int DIV_STEP = 0x360;
    static final int MOVD = 0x370;
    static final int SWAPD = 0x380;
    static final int CALL = 0x390;
    static final int LBU = 0x3a0;
    static final int LBS = 0x3b0;
    static final int LHU = 0x3c0;
    static final int LHS = 0x3d0;
    static final int LW = 0x3e0;
    static final int LD = 0x3f0;
    static final int SB = 0x400;
    static final int SH = 0x410;
    static final int SW = 0x420;
    static final int SD = 0x430;
    /** An {@code sd} of an immediate or of the tasklet's id, which it sign-extends. */
    static final int SD_WORD = 0x440;

    static final int NOP = 0x450;
    static final int ACQUIRE = 0x460;
    static final int RELEASE = 0x470;
    static final int LDMA = 0x480;
    static final int LDMAI = 0x490;
    static final int SDMA = 0x4a0;
    static final int BOOT = 0x4b0;
    static final int RESUME = 0x4c0;
    static final int READ_RUN = 0x4d0;
    static final int CLR_RUN = 0x4e0;
    static final int STOP = 0x4f0;
    static final int TIME = 0x500;
    static final int TIME_CFG = 0x510;
    static final int FAULT = 0x520;
    static final int HASH = 0x530;
    /** A word that encodes no published instruction. */
    static final int ILLEGAL = 0x540;

    private Operation() {}

    /** Says whether it concerns other tasklets, MRAM or the clock, or always faults. */
    static boolean isOrdered(int operation) {
        return operation >= ACQUIRE;
    }
}
