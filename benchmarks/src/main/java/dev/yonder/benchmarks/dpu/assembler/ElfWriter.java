package dev.yonder.benchmarks.dpu.assembler;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;

/** Writes the ELF file of an executable. Its two sections of WRAM cover the same bytes, so variables may come in any order. */
final class ElfWriter {
    static final long IRAM_BASE = 0x8000_0000L;
    static final long MRAM_BASE = 0x0800_0000L;

    // The indexes of the sections.
    static final int TEXT = 1;
    static final int DATA = 2;
    static final int HOST = 3;
    static final int MRAM = 4;
    private static final int STRINGS = 7;
    static final int ABSOLUTE = 0xfff1;

    private static final int HEADER_BYTES = 52;
    private static final int PROGBITS = 1;
    private static final int SYMTAB = 2;
    private static final int STRTAB = 3;
    private static final int NOBITS = 8;
    private static final int ATTRIBUTES = 0x7000_0003;
    private static final int ALLOCATED = 2;

    record Symbol(String name, long value, long byteSize, int section) {}

    /** What follows the header. */
    private final ByteArrayOutputStream body = new ByteArrayOutputStream();

    private final ByteArrayOutputStream segments = new ByteArrayOutputStream();
    private final ByteArrayOutputStream sections = new ByteArrayOutputStream();
    private final ByteArrayOutputStream strings = new ByteArrayOutputStream();

    private ElfWriter() {}

    static byte[] write(byte[] code, byte[] wram, byte[] mram, long mramBytes, String chip, List<Symbol> symbols) {
        ElfWriter out = new ElfWriter();
        out.section("", 0, 0, 0, 0, 0);
        out.section(".text", PROGBITS, ALLOCATED, IRAM_BASE, out.segment(IRAM_BASE, code), code.length);
        long wramOffset = out.segment(0, wram);
        out.section(".data", PROGBITS, ALLOCATED, 0, wramOffset, wram.length);
        out.section(".data.__sys_host", PROGBITS, ALLOCATED, 0, wramOffset, wram.length);
        out.section(".mram", NOBITS, ALLOCATED, MRAM_BASE, out.segment(MRAM_BASE, mram), mramBytes);
        byte[] attributes = ("A\24\0\0\0upmem\0\1\12\0\0\0\5" + chip + "\0").getBytes(UTF_8);
        out.section(".dpu.attributes", ATTRIBUTES, 0, 0, out.append(attributes), attributes.length);
        out.symbolTable(symbols);
        int ownName = out.string(".strtab");
        out.sections.writeBytes(
                words(ownName, STRTAB, 0, 0, out.append(out.strings.toByteArray()), out.strings.size(), 0, 0, 1, 0));
        return out.finish();
    }

    private void symbolTable(List<Symbol> symbols) {
        ByteArrayOutputStream table = new ByteArrayOutputStream();
        table.writeBytes(words(0, 0, 0, 0));
        for (Symbol symbol : symbols) {
            int globalFunctionOrObject = symbol.section == TEXT ? 0x12 : 0x11;
            table.writeBytes(words(
                    string(symbol.name), symbol.value, symbol.byteSize, symbol.section << 16 | globalFunctionOrObject));
        }
        sections.writeBytes(
                words(string(".symtab"), SYMTAB, 0, 0, append(table.toByteArray()), table.size(), STRINGS, 1, 4, 16));
    }

    private long segment(long address, byte[] contents) {
        long offset = append(contents);
        if (contents.length > 0) {
            segments.writeBytes(words(1, offset, address, address, contents.length, contents.length, 7, 4));
        }
        return offset;
    }

    private void section(String name, int type, int flags, long address, long offset, long byteSize) {
        sections.writeBytes(words(string(name), type, flags, address, offset, byteSize, 0, 0, 1, 0));
    }

    private int string(String text) {
        int offset = strings.size();
        strings.writeBytes((text + "\0").getBytes(UTF_8));
        return offset;
    }

    /** Returns their offset in the file. */
    private long append(byte[] bytes) {
        int offset = HEADER_BYTES + body.size();
        body.writeBytes(bytes);
        body.writeBytes(new byte[-bytes.length & 3]);
        return offset;
    }

    private byte[] finish() {
        long segmentsOffset = append(segments.toByteArray());
        long sectionsOffset = append(sections.toByteArray());
        return ByteBuffer.allocate(HEADER_BYTES + body.size())
                .order(ByteOrder.LITTLE_ENDIAN)
                .put(new byte[] {0x7f, 'E', 'L', 'F', 1, 1, 1})
                .position(16)
                .putShort((short) 2)
                .putShort((short) 245)
                .put(words(1, IRAM_BASE, segmentsOffset, sectionsOffset, 0x0280_0000))
                .putShort((short) HEADER_BYTES)
                .putShort((short) 32)
                .putShort((short) (segments.size() / 32))
                .putShort((short) 40)
                .putShort((short) (sections.size() / 40))
                .putShort((short) STRINGS)
                .put(body.toByteArray())
                .array();
    }

    private static byte[] words(long... values) {
        ByteBuffer bytes = ByteBuffer.allocate(values.length * Integer.BYTES).order(ByteOrder.LITTLE_ENDIAN);
        for (long value : values) {
            bytes.putInt((int) value);
        }
        return bytes.array();
    }
}
