package dev.yonder.backend.upmem;

import dev.yonder.spi.BackendContext;
import dev.yonder.spi.JobBackend;
import dev.yonder.spi.dpu.DpuJob;
import dev.yonder.spi.dpu.DriverRunner;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import org.osgi.service.component.annotations.Activate;
import org.osgi.service.component.annotations.Component;

/** UPMEM's hardware or simulator, through libdpu. */
@Component(service = JobBackend.class, immediate = true, configurationPid = "dev.yonder")
public final class UpmemBackend implements JobBackend<DpuJob> {
    private final Optional<String> setting;

    @Activate
    public UpmemBackend(Map<String, Object> settings) {
        setting = Optional.ofNullable(settings.get(LibraryFinder.SETTING))
                .map(value -> value.toString().strip())
                .filter(text -> !text.isEmpty());
    }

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
    public Optional<String> unavailableReason() {
        return setting.isPresent() || LibraryFinder.search().isPresent()
                ? Optional.empty()
                : Optional.of(
                        "libdpu.so is not on the library path; install UPMEM's SDK, or set " + LibraryFinder.SETTING);
    }

    @Override
    public Runner<DpuJob> open(BackendContext context) throws IOException {
        Path file = setting.isPresent()
                ? LibraryFinder.named(setting.get())
                : LibraryFinder.search().orElseThrow(() -> new IOException("libdpu.so has gone"));
        return new DriverRunner(name(), new UpmemDriver(LibDpu.open(file)));
    }
}
