package dev.yonder.benchmarks.dpu.assembler;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Collects the variables and the code of one executable. The code is in UPMEM's syntax, with one instruction, {@code label:}
 * or {@code // comment} on a line, and {@code ;} also ends a line. A value is a number, a name, {@code .} for the instruction's
 * own index, or a sum of them. A label that does not start with a dot starts a function.
 */
public final class Assembler {
    private final int tasklets;
    private final List<String> lines = new ArrayList<>();
    private final Map<String, Long> values = new HashMap<>();
    private final List<ElfWriter.Symbol> variables = new ArrayList<>();
    private final Map<String, Integer> functions = new HashMap<>();
    private final ByteArrayOutputStream wram = new ByteArrayOutputStream();
    private byte[] mramContents = {};
    private long mramBytes;
    private String chip = "v1A";

    /** The code is empty, so it must boot the other tasklets itself. */
    public Assembler(int tasklets) {
        this.tasklets = tasklets;
        values.put("NR_TASKLETS", (long) tasklets);
    }

    /** Starts with code that boots each tasklet, calls {@code main} with the return address in r23, and stops. */
    public static Assembler withStartup(int tasklets) {
        return new Assembler(tasklets).code("""
                __bootstrap:
                    jeq id, NR_TASKLETS + -1, . + 2
                    boot id, 1
                    call r23, zero, main
                    stop true, .
                """);
    }

    public Assembler chip(String name) {
        chip = name;
        return this;
    }

    /** Declares a WRAM variable that the host sees. */
    public Assembler host(String name, int bytes) {
        return inWram(name, new byte[bytes], ElfWriter.HOST);
    }

    public Assembler host(String name, byte[] contents) {
        return inWram(name, contents, ElfWriter.HOST);
    }

    /** Declares a WRAM variable that only the program sees. */
    public Assembler data(String name, byte[] contents) {
        return inWram(name, contents, ElfWriter.DATA);
    }

    private Assembler inWram(String name, byte[] contents, int section) {
        values.put(name, (long) wram.size());
        variables.add(new ElfWriter.Symbol(name, wram.size(), contents.length, section));
        wram.writeBytes(contents);
        wram.writeBytes(new byte[-contents.length & 7]);
        return this;
    }

    /** Declares an MRAM variable that a load leaves alone. */
    public Assembler mram(String name, long bytes) {
        values.put(name, mramBytes);
        variables.add(new ElfWriter.Symbol(name, ElfWriter.MRAM_BASE + mramBytes, bytes, ElfWriter.MRAM));
        mramBytes += (bytes + 7) & -8;
        return this;
    }

    /** Declares the first MRAM variable, which a load fills. */
    public Assembler mram(String name, byte[] contents) {
        if (mramBytes > 0) {
            throw new IllegalStateException(name + " has contents, and must come first");
        }
        mramContents = contents.clone();
        return mram(name, contents.length);
    }

    public Assembler code(String text) {
        for (String raw : text.replaceAll("//.*", "").split("[;\n]", -1)) {
            String line = raw.strip();
            if (line.endsWith(":")) {
                String label = line.substring(0, line.length() - 1);
                if (values.put(label, (long) lines.size()) != null) {
                    throw new IllegalArgumentException(label + " is defined twice");
                }
                if (!label.startsWith(".")) {
                    functions.put(label, lines.size());
                }
            } else if (!line.isEmpty()) {
                lines.add(line);
            }
        }
        return this;
    }

    /** Returns the instructions as IRAM holds them. */
    public byte[] instructions() {
        ByteBuffer code = ByteBuffer.allocate(lines.size() * Long.BYTES).order(ByteOrder.LITTLE_ENDIAN);
        for (int pc = 0; pc < lines.size(); pc++) {
            values.put(".", (long) pc);
            code.putLong(new InstructionEncoder(lines.get(pc), this::evaluate).encode());
        }
        return code.array();
    }

    private long evaluate(String sum) {
        long total = 0;
        for (String term : sum.split("\\s*\\+\\s*", -1)) {
            Long named = values.get(term);
            total += named == null ? Long.decode(term) : named;
        }
        return total;
    }

    /** Returns the ELF file. */
    public byte[] executable() {
        List<ElfWriter.Symbol> symbols = new ArrayList<>(variables);
        functions.forEach((name, start) -> {
            int end = functions.values().stream().filter(other -> other > start).reduce(lines.size(), Math::min);
            symbols.add(
                    new ElfWriter.Symbol(name, ElfWriter.IRAM_BASE + 8L * start, 8L * (end - start), ElfWriter.TEXT));
        });
        symbols.add(new ElfWriter.Symbol("NR_TASKLETS", tasklets, 0, ElfWriter.ABSOLUTE));
        symbols.add(new ElfWriter.Symbol("__sys_used_mram_end", ElfWriter.MRAM_BASE + mramBytes, 0, ElfWriter.MRAM));
        return ElfWriter.write(instructions(), wram.toByteArray(), mramContents, mramBytes, chip, symbols);
    }
}
