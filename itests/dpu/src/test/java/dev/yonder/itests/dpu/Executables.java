package dev.yonder.itests.dpu;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.yonder.benchmarks.dpu.assembler.Assembler;
import dev.yonder.dpu.DpuGroup;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Parts of the executables that the tests assemble. */
final class Executables {
    static final int LOG_BYTES = 2048;

    private Executables() {}

    static void load(DpuGroup group, Assembler program) {
        group.load(MemorySegment.ofArray(program.executable()));
    }

    /** A program whose {@code main} is the code. */
    static Assembler main(int tasklets, String code) {
        return Assembler.withStartup(tasklets).host("result", 256).code("main:\n" + code + "\njump r23");
    }

    /**
     * Adds a log, and the function {@code print}, which returns to r21. It appends the variable {@code record}, which starts
     * as the text and is in the form that UPMEM's {@code printf} writes.
     */
    static Assembler withLog(Assembler program, String record) {
        int bytes = (record.length() + 7) & -8;
        return program.mram("__stdout_buffer", LOG_BYTES)
                .data("__stdout_buffer_state", new byte[8])
                .data("record", record.getBytes(ISO_8859_1))
                .code("""
                        print:
                            lw r0, zero, __stdout_buffer_state
                            add r1, r0, __stdout_buffer
                            move r2, record
                            sdma r2, r1, %d
                            add r0, r0, %d
                            sw zero, __stdout_buffer_state, r0
                            jump r21
                        """.formatted(bytes / 8 - 1, bytes));
    }

    /** Does what {@link Probe} does. */
    static Assembler probe() {
        Assembler program = Assembler.withStartup(3)
                .host("mode", 8)
                .host("length", 8)
                .host("gate", 8)
                .host("result", 8)
                .host("scratch", 256)
                .host("in", fifoHeader(2))
                .host("__in_data", 4 * 16)
                .host("out", fifoHeader(3))
                .host("__out_data", 8 * 16)
                .data("total", new byte[8])
                .data("caches", new byte[3 * 256])
                .mram("input", Probe.INPUT_BYTES)
                .code("""
                        main:
                            sd zero, __stdout_buffer_state, 0
                            lw r0, zero, mode
                            jz r0, sum
                            jnz id, .return
                            jeq r0, 2, await
                            jeq r0, 3, echo
                            fault 3
                        .return:
                            jump r23
                        await:
                            ld d0, zero, gate
                            or zero, r0, r1, z, await
                            sd zero, result, d0
                            jump r23
                        echo:
                            lw r0, zero, in
                            lw r1, zero, in + 8
                            jeq r0, r1, echo
                            and r1, r0, 3; lsl r1, r1, 4
                            ld d2, r1, __in_data
                            ld d4, r1, __in_data + 8
                            add r0, r0, 1
                            sw zero, in, r0
                            or zero, r2, r3, z, .return
                            add r3, r3, r3; addc r2, r2, r2
                        .full:
                            lw r0, zero, out
                            lw r1, zero, out + 8
                            sub r0, r1, r0
                            jeq r0, 8, .full
                            and r0, r1, 7; lsl r0, r0, 4
                            sd r0, __out_data, d2
                            sd r0, __out_data + 8, d4
                            add r1, r1, 1
                            sw zero, out + 8, r1
                            jump echo
                        sum:
                            lw r10, zero, length
                            lsl r11, id, 8
                            add r12, r11, caches
                            move r13, 0
                        .block:
                            jgeu r11, r10, .add
                            ldma r12, r11, 31
                            move r0, 0
                        .byte:
                            add r1, r0, r12; lbu r1, r1, 0; add r13, r13, r1
                            add r0, r0, 1
                            add r1, r0, r11; jgeu r1, r10, .add
                            jltu r0, 256, .byte
                            add r11, r11, 768
                            jump .block
                        .add:                                   // The last tasklet to add its part prints the sum.
                            acquire zero, 0, nz, .
                            ld d0, zero, total
                            add r1, r1, r13; add r0, r0, 1
                            sd zero, total, d0
                            release zero, 0, nz, . + 1
                            jneq r0, NR_TASKLETS, .return
                            sd zero, total, 0
                            move r0, 0
                            sd zero, result, d0
                            sd zero, record + 16, d0
                            call r21, zero, print
                            jump r23
                        """);
        return withLog(program, "\0\0\0%s%lu%s\0sum \0........\n\0");
    }

    private static byte[] fifoHeader(int capacityLog2) {
        return ByteBuffer.allocate(32)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putInt(24, capacityLog2)
                .putInt(28, 16)
                .array();
    }
}
