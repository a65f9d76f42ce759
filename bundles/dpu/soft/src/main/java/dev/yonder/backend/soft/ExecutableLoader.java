package dev.yonder.backend.soft;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.yonder.backend.soft.processor.Processor;
import dev.yonder.dpu.Direction;
import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuException;
import dev.yonder.dpu.DpuMemory;
import dev.yonder.dpu.DpuSymbol;
import dev.yonder.spi.dpu.ProgramImage;
import dev.yonder.spi.dpu.Transfer;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Checks that an executable fits the hardware, and then puts it into DPUs. A refusal leaves the DPUs as they were. */
final class ExecutableLoader {
    // Where UPMEM's linker puts each memory. WRAM starts at 0.
    static final long IRAM_BASE = 0x8000_0000L;
    private static final long MRAM_BASE = 0x0800_0000L;
    private static final long ATOMIC_BASE = 0xf000_0000L;

    private static final Pattern CHIP_ATTRIBUTE = Pattern.compile("\5(v\\w{1,8})\0");
    private static final int MAX_ATTRIBUTE_BYTES = 256;

    private final ElfFile file;
    private final Hardware hardware;
    private final List<Piece> pieces = new ArrayList<>();
    private final Map<String, DpuSymbol> hostSymbols = new HashMap<>();
    private final NavigableMap<Long, DpuSymbol> functions = new TreeMap<>();
    private long logState = ExecutableProgram.NO_LOG;

    private record Piece(DpuSymbol place, MemorySegment contents) {}

    ExecutableLoader(ProgramImage.Executable image, Hardware hardware) {
        if (!image.isElf()) {
            throw new DpuException(
                    DpuError.ELF_INVALID_FILE, "the file is neither a jar of a kernel nor an executable");
        }
        this.hardware = hardware;
        file = new ElfFile(image.bytes());
        checkChip();
        readSymbols();
        readSegments();
        for (ElfFile.Section section : file.sections) {
            if (section.allocated() && section.address() < ATOMIC_BASE) {
                requireFit(place("section " + section.name(), section.address(), section.byteSize()));
            }
        }
    }

    /** Executables from before the v1B chip have no attributes. The error is the one that libdpu gives. */
    private void checkChip() {
        String chip = MachineSpec.V1A;
        for (ElfFile.Section section : file.sections) {
            if (section.name().equals(".dpu.attributes")) {
                MemorySegment bytes = file.contents(section);
                byte[] start = bytes.asSlice(0, Math.min(bytes.byteSize(), MAX_ATTRIBUTE_BYTES))
                        .toArray(JAVA_BYTE);
                Matcher tag = CHIP_ATTRIBUTE.matcher(new String(start, ISO_8859_1));
                if (!tag.find()) {
                    throw ElfFile.invalid("its section .dpu.attributes names no chip");
                }
                chip = tag.group(1);
            }
        }
        if (!chip.equals(hardware.chip)) {
            throw new DpuException(
                    DpuError.INTERNAL,
                    "the executable is compiled for the chip %s, and these DPUs are %s; the profile's chipId is 0x2 for v1A and 0x42 for v1B"
                            .formatted(chip, hardware.chip));
        }
    }

    private void readSegments() {
        List<ElfFile.Segment> segments = new ArrayList<>(file.segments);
        segments.sort(Comparator.comparingLong(ElfFile.Segment::address));
        long end = 0;
        for (ElfFile.Segment segment : segments) {
            DpuSymbol place =
                    place("the segment at 0x%x".formatted(segment.address()), segment.address(), segment.byteSize());
            requireFit(place);
            if (segment.address() < end) {
                throw ElfFile.invalid(place.name() + " overlaps the one before it");
            }
            end = segment.address() + segment.byteSize();
            pieces.add(new Piece(place, segment.contents()));
        }
        if (segments.stream().noneMatch(segment -> segment.address() == IRAM_BASE)) {
            throw ElfFile.invalid("it has no instructions at 0x%x, where a DPU starts".formatted(IRAM_BASE));
        }
    }

    /** As with libdpu, the host sees all symbols but the WRAM variables that lack {@code __host}. */
    private void readSymbols() {
        for (ElfFile.Symbol symbol : file.symbols) {
            String name = symbol.name();
            if (symbol.section() == ElfFile.ABSOLUTE
                    && name.equals("NR_TASKLETS")
                    && symbol.value() > hardware.tasklets) {
                throw new DpuException(
                        DpuError.TOO_MANY_TASKLETS,
                        "the executable needs " + symbol.value() + " tasklets, and a DPU has " + hardware.tasklets);
            }
            if (name.isEmpty() || symbol.section() >= file.sections.size() || symbol.value() >= ATOMIC_BASE) {
                continue;
            }
            ElfFile.Section section = file.sections.get(symbol.section());
            if (!section.allocated()) {
                continue;
            }
            DpuSymbol place = place(name, symbol.value(), symbol.byteSize());
            if (name.equals(DpuSymbol.MRAM_HEAP)) {
                long free = Math.max(0, hardware.sizeOf(place.memory()) - place.address());
                place = place(name, symbol.value(), free);
            }
            if (!section.name().startsWith(".data") || section.name().equals(".data.__sys_host")) {
                hostSymbols.putIfAbsent(name, place);
            }
            if (symbol.isFunction() && place.memory() == DpuMemory.IRAM) {
                functions.putIfAbsent(place.address(), place);
            }
            if (name.equals("__stdout_buffer_state")) {
                logState = place.address();
                requireFit(new DpuSymbol("the state of its log", DpuMemory.WRAM, symbol.value(), Long.BYTES));
            }
        }
    }

    private static DpuSymbol place(String name, long address, long byteSize) {
        if (address >= IRAM_BASE) {
            return new DpuSymbol(name, DpuMemory.IRAM, address - IRAM_BASE, byteSize);
        }
        return address >= MRAM_BASE
                ? new DpuSymbol(name, DpuMemory.MRAM, address - MRAM_BASE, byteSize)
                : new DpuSymbol(name, DpuMemory.WRAM, address, byteSize);
    }

    private void requireFit(DpuSymbol place) {
        long end = place.address() + place.byteSize();
        long present = hardware.sizeOf(place.memory());
        if (end > present) {
            DpuError error =
                    switch (place.memory()) {
                        case WRAM -> DpuError.INVALID_WRAM_ACCESS;
                        case MRAM -> DpuError.INVALID_MRAM_ACCESS;
                        case IRAM -> DpuError.INVALID_IRAM_ACCESS;
                    };
            throw new DpuException(
                    error,
                    "the executable does not fit: %.200s ends at byte %d of %s, and a DPU has %d"
                            .formatted(place.name(), end, place.memory(), present));
        }
    }

    /** MRAM comes first, since only it can fail, for want of memory. The DPUs then still have their program. */
    ExecutableProgram install(List<Integer> dpus, ParallelCopier copier) {
        DpuSymbol clock = hostSymbols.get("CLOCKS_PER_SEC");
        if (clock != null && clock.memory() == DpuMemory.WRAM) {
            DpuSymbol word = new DpuSymbol(clock.name(), DpuMemory.WRAM, clock.address(), Integer.BYTES);
            requireFit(word);
            pieces.add(new Piece(word, MemorySegment.ofArray(new int[] {Processor.CYCLES_PER_SECOND})));
        }
        pieces.stream()
                .filter(piece -> piece.place.memory() == DpuMemory.MRAM)
                .forEach(piece -> copy(piece, dpus, copier));
        dpus.forEach(hardware::reset);
        pieces.stream()
                .filter(piece -> piece.place.memory() != DpuMemory.MRAM)
                .forEach(piece -> copy(piece, dpus, copier));
        return new ExecutableProgram(hostSymbols, functions, logState);
    }

    private void copy(Piece piece, List<Integer> dpus, ParallelCopier copier) {
        Map<Integer, List<MemorySegment>> blocks = new HashMap<>();
        dpus.forEach(dpu -> blocks.put(dpu, List.of(piece.contents)));
        long length = piece.place.byteSize();
        hardware.transfer(
                new Transfer(Transfer.Kind.SCATTER, Direction.TO_DPU, piece.place, 0, length, 0, blocks, false, false),
                copier);
    }
}
