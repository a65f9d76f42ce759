package dev.yonder.backend.upmem;

import dev.yonder.spi.BackendContext;
import dev.yonder.spi.JobBackend;
import dev.yonder.spi.dpu.DpuJob;
import dev.yonder.spi.dpu.DriverRunner;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.osgi.service.component.annotations.Component;

/** UPMEM's hardware or simulator, through libdpu. */
@Component(service = JobBackend.class, immediate = true)
public final class UpmemBackend implements JobBackend<DpuJob> {
    private static final String SETTING = "dpu.upmem.library";
    private static final String FILE = "libdpu.so";

    private volatile @Nullable LibDpu library;

    @Override
    public String name() {
        return "upmem";
    }

    @Override
    public int priority() {
        return 50;
    }

    @Override
    public Class<DpuJob> jobType() {
        return DpuJob.class;
    }

    /** A setting that names no library is left for {@link #open} to report, so that the core logs it. */
    @Override
    public Optional<String> unavailableReason(BackendContext context) {
        return setting(context).isPresent() || findLibrary().isPresent()
                ? Optional.empty()
                : Optional.of("libdpu.so is not on the library path; install UPMEM's SDK, or set " + SETTING);
    }

    @Override
    public Runner<DpuJob> open(BackendContext context) throws IOException {
        Optional<String> setting = setting(context);
        Path file = setting.isPresent()
                ? namedLibrary(setting.get())
                : findLibrary().orElseThrow(() -> new IOException("libdpu.so has gone"));
        LibDpu opened = LibDpu.open(file);
        library = opened;
        return new DriverRunner(name(), new UpmemDriver(opened));
    }

    @Override
    public List<String> details(BackendContext context) {
        LibDpu opened = library;
        return opened == null
                ? List.of()
                : List.of(opened.file.getFileName() + ", of SDK " + opened.sdk.versions, KernelDriver.describe());
    }

    private static Optional<String> setting(BackendContext context) {
        return context.setting(SETTING).filter(text -> !text.isEmpty());
    }

    /** Takes the library, its folder, or the folder of an SDK. */
    private static Path namedLibrary(String setting) throws IOException {
        Path named = Path.of(setting).toAbsolutePath();
        return Stream.of(named, named.resolve(FILE), named.resolve("lib").resolve(FILE))
                .filter(Files::isRegularFile)
                .findFirst()
                .orElseThrow(() -> new IOException(
                        SETTING + " is '" + setting + "', which is neither a file nor a folder with " + FILE));
    }

    /** Looks in {@code java.library.path}, which has {@code LD_LIBRARY_PATH}, in {@code UPMEM_HOME} and in the system's folders. */
    private static Optional<Path> findLibrary() {
        List<String> folders = new ArrayList<>();
        for (String path : Arrays.asList(System.getProperty("java.library.path"), System.getenv("LD_LIBRARY_PATH"))) {
            folders.addAll(path == null ? List.of() : List.of(path.split(File.pathSeparator)));
        }
        Optional.ofNullable(System.getenv("UPMEM_HOME")).ifPresent(home -> folders.add(home + "/lib"));
        folders.addAll(List.of("/usr/local/lib", "/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib"));
        return folders.stream()
                .filter(folder -> !folder.isEmpty())
                .map(folder -> Path.of(folder, FILE).toAbsolutePath())
                .filter(Files::isRegularFile)
                .findFirst();
    }
}
