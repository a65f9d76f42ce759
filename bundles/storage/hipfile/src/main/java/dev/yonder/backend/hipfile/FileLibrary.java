package dev.yonder.backend.hipfile;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** The functions of libhipfile or libcufile, which differ in their prefix and little else. */
final class FileLibrary {
    static final String SETTING = "storage.hipfile.library";
    static final int HOST_MEMORY_REFUSED = 5013;

    private static final List<String> USUAL_NAMES = List.of(
            "libhipfile.so.0",
            "libcufile.so.0",
            "/opt/rocm/lib/libhipfile.so.0",
            "/usr/local/cuda/lib64/libcufile.so.0");
    private static final int FIRST_CUFILE_TO_NEED_MODULES = 1160;
    private static final Map<Integer, String> ERRORS = Map.ofEntries(
            Map.entry(5001, "the driver is not initialised"),
            Map.entry(5007, "the platform is not supported"),
            Map.entry(5008, "the file is not supported"),
            Map.entry(5011, "a GPU driver error"),
            Map.entry(HOST_MEMORY_REFUSED, "the type of memory is not supported"),
            Map.entry(5018, "the type of file is not supported"),
            Map.entry(5019, "an open flag is not supported"),
            Map.entry(5020, "the file was not opened for direct I/O"),
            Map.entry(5022, "an invalid value"),
            Map.entry(5027, "the file could not be registered"),
            Map.entry(5030, "an internal error"),
            Map.entry(5033, "the driver could not be set up"));

    final Library library;
    /** Also true for hipFile built for NVIDIA, which only forwards to the cuFile that it links. */
    final boolean isCuFile;

    final Library.Function handleRegister;
    final Library.Function handleDeregister;
    final Library.Function bufferRegister;
    final Library.Function bufferDeregister;
    final Library.Function read;
    final Library.Function write;
    final Library.Function batchSetUp;
    final Library.Function batchSubmit;
    final Library.Function batchGetStatus;
    final Library.Function batchDestroy;
    private final Library.Function driverOpen;
    private final Library.Function driverClose;

    private FileLibrary(Library library) throws IOException {
        this.library = library;
        isCuFile = library.has("cuFileDriverOpen");
        String prefix = isCuFile ? "cuFile" : "hipFile";
        driverOpen = library.function(prefix + "DriverOpen");
        driverClose =
                library.function(library.has("cuFileDriverClose_v2") ? "cuFileDriverClose_v2" : prefix + "DriverClose");
        handleRegister = library.function(prefix + "HandleRegister");
        handleDeregister = library.function(prefix + "HandleDeregister");
        bufferRegister = library.function(prefix + "BufRegister");
        bufferDeregister = library.function(prefix + "BufDeregister");
        read = library.function(prefix + "Read");
        write = library.function(prefix + "Write");
        batchSetUp = library.function(prefix + "BatchIOSetUp");
        batchSubmit = library.function(prefix + "BatchIOSubmit");
        batchGetStatus = library.function(prefix + "BatchIOGetStatus");
        batchDestroy = library.function(prefix + "BatchIODestroy");
    }

    /** Loads the named library, or one of the usual. Throws if there is none, or it is known to hang here. */
    static FileLibrary load(Optional<String> named) throws IOException {
        FileLibrary loaded =
                new FileLibrary(Library.loadFirst(named.map(List::of).orElse(USUAL_NAMES))
                        .orElseThrow(() -> new IOException(
                                named.map(name -> SETTING + " is '" + name + "', which cannot be loaded")
                                        .orElse("neither libhipfile.so.0 nor libcufile.so.0 can be loaded"))));
        int version = loaded.isCuFile && !Files.exists(Path.of("/proc/modules")) ? loaded.cuFileVersion() : 0;
        if (version >= FIRST_CUFILE_TO_NEED_MODULES) {
            throw new IOException(
                    "libcufile %d.%d never returns from opening its driver on a kernel without /proc/modules"
                            .formatted(version / 1000, version % 1000 / 10));
        }
        return loaded;
    }

    private int cuFileVersion() throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment version = arena.allocate(JAVA_INT);
            if (library.has("cuFileGetVersion")) {
                library.function("cuFileGetVersion").call(version.address());
            }
            return version.get(JAVA_INT, 0);
        }
    }

    /** Takes a reference on the driver. The call runs on its own thread, which is abandoned if the library hangs. */
    void openDriver(Duration limit) throws IOException {
        if (isCuFile) {
            CuFileLog.keepOutOfWorkingFolder();
        }
        CompletableFuture<Optional<Integer>> answer = new CompletableFuture<>();
        Thread.ofPlatform().daemon().name("yonder-hipfile-open").start(() -> {
            int code = driverOpen.call();
            if (!answer.complete(Optional.of(code)) && code == 0) {
                closeDriver();
            }
        });
        int code = answer.completeOnTimeout(Optional.empty(), limit.toNanos(), TimeUnit.NANOSECONDS)
                .join()
                .orElseThrow(() -> {
                    BigDecimal seconds = BigDecimal.valueOf(limit.toMillis(), 3).stripTrailingZeros();
                    return new IOException("%s of %s did not return within %s s"
                            .formatted(driverOpen.name(), library.name(), seconds.toPlainString()));
                });
        if (code != 0) {
            throw new IOException(library.name() + ": " + describe(driverOpen, code));
        }
    }

    void closeDriver() {
        driverClose.call();
    }

    static String describe(Library.Function function, long code) {
        String meaning = ERRORS.get((int) Math.abs(code));
        return function.name() + " gave " + code + (meaning == null ? "" : " (" + meaning + ")");
    }
}
