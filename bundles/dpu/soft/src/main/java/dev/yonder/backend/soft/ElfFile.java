package dev.yonder.backend.soft;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/**
 * The tables of a DPU executable, which is a 32-bit little-endian ELF file. Every offset in it is checked, and damage is
 * {@code ELF_INVALID_FILE}.
 */
final class ElfFile {
    /** UPMEM's linker makes fewer than ten. Each costs a transfer, and may cost a page of each DPU. */
    static final int MAX_SEGMENTS = 64;

    static final int MAX_SYMBOLS = 1 << 18;
    /** Of the names of all its sections and symbols. Many can point into one long string. */
    static final int MAX_NAME_BYTES = 16 << 20;

    /** The section index of a symbol that is a constant. */
    static final int ABSOLUTE = 0xfff1;

    private static final int HEADER_BYTES = 52;
    private static final int SEGMENT_BYTES = 32;
    private static final int SECTION_BYTES = 40;
    private static final int SYMBOL_BYTES = 16;
    private static final int ET_EXEC = 2;
    private static final int EM_DPU = 245;
    private static final int PT_LOAD = 1;
    private static final int SHT_SYMTAB = 2;
    private static final int SHF_ALLOC = 2;
    private static final int STT_FUNC = 2;

    /** What a load puts at an address: the contents, and then zeros up to the size. */
    record Segment(long address, long byteSize, MemorySegment contents) {}

    /** @param allocated whether it takes room in a memory of the DPU */
    record Section(String name, boolean allocated, long address, long byteSize, long fileOffset) {}

    record Symbol(String name, long value, long byteSize, boolean isFunction, int section) {}

    final List<Segment> segments = new ArrayList<>();
    final List<Section> sections = new ArrayList<>();
    final List<Symbol> symbols = new ArrayList<>();
    private final MemorySegment file;
    private long nameBytes;

    /** Takes bytes that start with ELF's magic number. */
    ElfFile(MemorySegment file) {
        this.file = file;
        MemorySegment header = part(0, HEADER_BYTES, "the header");
        boolean is32BitLittleEndian = u16(header, 4) == 0x0101;
        if (!is32BitLittleEndian || u16(header, 18) != EM_DPU) {
            throw invalid("it is not for a DPU: its ELF class is %d and its machine is %d, and a DPU's are 1 and %d"
                    .formatted(header.get(JAVA_BYTE, 4), u16(header, 18), EM_DPU));
        }
        if (u16(header, 16) != ET_EXEC) {
            throw invalid("it is not a linked executable: its ELF type is " + u16(header, 16) + ", and not " + ET_EXEC);
        }
        readSegments(table(u32(header, 28), u16(header, 44), u16(header, 42), SEGMENT_BYTES, "program headers"));
        List<MemorySegment> sectionHeaders =
                table(u32(header, 32), u16(header, 48), u16(header, 46), SECTION_BYTES, "section headers");
        readSections(sectionHeaders, u16(header, 50));
        readSymbols(sectionHeaders);
    }

    static DpuException invalid(String why) {
        return new DpuException(DpuError.ELF_INVALID_FILE, "cannot load the executable: " + why);
    }

    MemorySegment contents(Section section) {
        return part(section.fileOffset, section.byteSize, "section " + section.name);
    }

    private void readSegments(List<MemorySegment> headers) {
        if (headers.size() > MAX_SEGMENTS) {
            throw invalid("it has " + headers.size() + " segments, and the limit is " + MAX_SEGMENTS);
        }
        for (MemorySegment entry : headers) {
            long byteSize = u32(entry, 20);
            if (u32(entry, 0) == PT_LOAD && byteSize > 0) {
                long address = u32(entry, 8);
                String name = "the segment at 0x%x".formatted(address);
                long stored = u32(entry, 16);
                if (stored > byteSize) {
                    throw invalid(name + " has " + stored + " bytes in the file, but only " + byteSize + " in memory");
                }
                segments.add(new Segment(address, byteSize, part(u32(entry, 4), stored, name)));
            }
        }
    }

    private void readSections(List<MemorySegment> headers, int namesIndex) {
        MemorySegment names = linked(headers, namesIndex, "the names of its sections");
        for (MemorySegment entry : headers) {
            boolean allocated = (u32(entry, 8) & SHF_ALLOC) != 0;
            sections.add(
                    new Section(name(names, u32(entry, 0)), allocated, u32(entry, 12), u32(entry, 20), u32(entry, 16)));
        }
    }

    private void readSymbols(List<MemorySegment> headers) {
        MemorySegment header = headers.stream()
                .filter(entry -> u32(entry, 4) == SHT_SYMTAB)
                .findFirst()
                .orElseThrow(() -> invalid("it has no symbol table, and must not be stripped"));
        long count = u32(header, 20) / SYMBOL_BYTES;
        if (count > MAX_SYMBOLS) {
            throw invalid("it has " + count + " symbols, and the limit is " + MAX_SYMBOLS);
        }
        MemorySegment names = linked(headers, u32(header, 24), "the names of its symbols");
        for (MemorySegment entry : table(u32(header, 16), (int) count, u32(header, 36), SYMBOL_BYTES, "symbols")) {
            boolean isFunction = (entry.get(JAVA_BYTE, 12) & 0xf) == STT_FUNC;
            symbols.add(
                    new Symbol(name(names, u32(entry, 0)), u32(entry, 4), u32(entry, 8), isFunction, u16(entry, 14)));
        }
    }

    private MemorySegment linked(List<MemorySegment> headers, long index, String what) {
        if (index >= headers.size()) {
            throw invalid(what + " are in section " + index + ", and it has only " + headers.size() + " sections");
        }
        MemorySegment header = headers.get((int) index);
        return part(u32(header, 16), u32(header, 20), what);
    }

    private List<MemorySegment> table(long offset, int count, long entryBytes, int expectedBytes, String what) {
        if (count > 0 && entryBytes != expectedBytes) {
            throw invalid("its " + what + " have " + entryBytes + " bytes each, and not " + expectedBytes);
        }
        MemorySegment table = part(offset, (long) count * expectedBytes, "its " + what);
        List<MemorySegment> entries = new ArrayList<>(count);
        for (long at = 0; at < table.byteSize(); at += expectedBytes) {
            entries.add(table.asSlice(at, expectedBytes));
        }
        return entries;
    }

    private String name(MemorySegment names, long offset) {
        for (long end = offset; end < names.byteSize(); end++) {
            if (names.get(JAVA_BYTE, end) == 0) {
                return new String(names.asSlice(offset, end - offset).toArray(JAVA_BYTE), UTF_8);
            }
            if (++nameBytes > MAX_NAME_BYTES) {
                throw invalid("its names pass the limit of " + MAX_NAME_BYTES + " bytes");
            }
        }
        throw invalid("the name at offset " + offset + " does not end in its table of " + names.byteSize() + " bytes");
    }

    private MemorySegment part(long offset, long byteSize, String what) {
        if (byteSize == 0) {
            return file.asSlice(0, 0);
        }
        if (offset + byteSize > file.byteSize()) {
            throw invalid("it is cut short or damaged: it has %d bytes, and %s would be %d bytes at offset %d"
                    .formatted(file.byteSize(), what, byteSize, offset));
        }
        return file.asSlice(offset, byteSize);
    }

    private static int u16(MemorySegment entry, long offset) {
        return Short.toUnsignedInt(entry.get(JAVA_SHORT_UNALIGNED, offset));
    }

    private static long u32(MemorySegment entry, long offset) {
        return Integer.toUnsignedLong(entry.get(JAVA_INT_UNALIGNED, offset));
    }
}
