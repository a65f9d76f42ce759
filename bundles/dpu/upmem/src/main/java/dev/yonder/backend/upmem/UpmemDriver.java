package dev.yonder.backend.upmem;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuException;
import dev.yonder.dpu.DpuMemory;
import dev.yonder.dpu.DpuSet;
import dev.yonder.dpu.DpuSymbol;
import dev.yonder.spi.dpu.Device;
import dev.yonder.spi.dpu.DpuDriver;
import dev.yonder.spi.dpu.DpuProfile;
import dev.yonder.spi.dpu.DpuRun;
import dev.yonder.spi.dpu.ProgramImage;
import dev.yonder.spi.dpu.Transfer;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/** Makes libdpu's synchronous calls, one rank at a time. The queues and callbacks are the service's. */
final class UpmemDriver implements DpuDriver {
    private static final Pattern LOG_HEADING = Pattern.compile("\\A=== DPU#0x\\p{XDigit}+ ===\n");

    private final LibDpu library;

    UpmemDriver(LibDpu library) {
        this.library = library;
    }

    @Override
    public Device allocate(int count, boolean wholeRanks, DpuProfile profile, List<Device> others) {
        // The default sizes are the largest chip's. On a smaller one libdpu refuses the rest.
        Map<DpuMemory, Long> sizes = Map.of(
                DpuMemory.MRAM, profile.number("mramSize", 64 << 20, 1, Abi.MRAM_BASE),
                DpuMemory.WRAM, profile.number("wramSize", 64 << 10, 1, Abi.MRAM_BASE),
                DpuMemory.IRAM, 8 * profile.number("iramSize", 4096, 1, 1 << 16));
        MemorySegment whole;
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment made = arena.allocate(Abi.SET);
            library.check(
                    wholeRanks && count != DpuSet.ALL ? Call.ALLOC_RANKS : Call.ALLOC,
                    -1,
                    null,
                    count == DpuSet.ALL ? Abi.ALLOCATE_ALL : count,
                    profile.keys().isEmpty() ? MemorySegment.NULL : arena.allocateFrom(profile.toString()),
                    made);
            whole = MemorySegment.ofArray(made.toArray(JAVA_LONG));
        }
        List<MemorySegment> ranks = library.visit(whole, true);
        List<List<MemorySegment>> dpus =
                ranks.stream().map(rank -> library.visit(rank, false)).toList();
        if (dpus.isEmpty() || dpus.stream().anyMatch(List::isEmpty)) {
            library.check(Call.FREE, -1, null, whole);
            throw new DpuException(DpuError.ALLOCATION, "libdpu gave a set or a rank without DPUs");
        }
        List<Integer> rankSizes = dpus.stream().map(List::size).toList();
        Object state = NativeSet.state(library, whole, ranks, dpus);
        return new Device(rankSizes, sizes, state, List.of(library.closerOf(whole)));
    }

    @Override
    public void free(Device device) {
        library.check(Call.FREE, -1, null, NativeSet.of(device, library).whole());
    }

    @Override
    public Object load(Device device, List<Integer> dpus, ProgramImage image) {
        if (!(image instanceof ProgramImage.Executable executable)) {
            throw new DpuException(
                    DpuError.ELF_INVALID_FILE,
                    "dpu-upmem runs UPMEM executables; a Java kernel needs backend=soft in the profile");
        }
        MemorySegment set = NativeSet.of(device, library).covering(dpus);
        int dpu = dpus.size() == 1 ? dpus.getFirst() : -1;
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment program = arena.allocate(ADDRESS);
            // UPMEM's debugger needs the path. libdpu cannot read a pipe again, or another file system's file.
            Optional<Path> file = executable
                    .file()
                    .filter(path -> path.getFileSystem().equals(library.file.getFileSystem()))
                    .filter(Files::isRegularFile);
            if (file.isPresent()) {
                library.check(
                        Call.LOAD, dpu, null, set, arena.allocateFrom(file.get().toString()), program);
            } else {
                MemorySegment bytes =
                        arena.allocate(executable.bytes().byteSize(), 8).copyFrom(executable.bytes());
                library.check(Call.LOAD_FROM_MEMORY, dpu, null, set, bytes, bytes.byteSize(), program);
            }
            return program.get(ADDRESS, 0);
        }
    }

    @Override
    public Optional<DpuSymbol> symbol(Device device, Object program, String name) {
        NativeSet _ = NativeSet.of(device, library);
        if (name.indexOf(0) >= 0) {
            return Optional.empty();
        }
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment found = arena.allocate(Abi.SYMBOL);
            library.check(Call.GET_SYMBOL, -1, name, program, arena.allocateFrom(name), found);
            return Abi.symbol(name, found);
        }
    }

    @Override
    public void transfer(Device device, Transfer transfer) {
        new NativeTransfer(library, NativeSet.of(device, library), transfer).run();
    }

    @Override
    public void launch(Device device, DpuRun run) {
        new NativeLaunch(library, NativeSet.of(device, library), run).boot();
    }

    @Override
    public String log(Device device, int dpu) {
        MemorySegment set = NativeSet.of(device, library).dpu(dpu);
        return LOG_HEADING
                .matcher(Libc.capture(stream -> library.check(Call.LOG_READ, dpu, null, set, stream)))
                .replaceFirst("");
    }
}
