package dev.yonder.backend.uring;

import dev.yonder.linux.Syscalls;
import dev.yonder.spi.BackendContext;
import dev.yonder.spi.JobBackend;
import dev.yonder.spi.storage.StorageJob;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import org.osgi.service.component.annotations.Component;

/** File I/O on io_uring, by its three system calls. */
@Component(service = JobBackend.class, immediate = true)
public final class UringBackend implements JobBackend<StorageJob> {
    /** As many entries as a route can have under way, each with a cancel. */
    private static final int ENTRIES = 2048;
    /** What fits the 64 KiB of locked memory that kernels before 5.12 count a ring against. */
    private static final int FEW_ENTRIES = 128;

    private volatile List<String> details = List.of();

    @Override
    public String name() {
        return "uring";
    }

    @Override
    public int priority() {
        return 100;
    }

    @Override
    public Class<StorageJob> jobType() {
        return StorageJob.class;
    }

    @Override
    public Optional<String> unavailableReason() {
        return Syscalls.unsupportedReason(() -> Ring.open(2).close());
    }

    @Override
    public JobBackend.Runner<StorageJob> open(BackendContext context) throws IOException {
        Ring ring;
        try {
            ring = Ring.open(ENTRIES);
        } catch (IOException _) {
            ring = Ring.open(FEW_ENTRIES);
        }
        details = List.of(
                "a ring of " + ring.entries + " entries, with the features 0x" + Integer.toHexString(ring.features));
        return new UringRunner(ring);
    }

    @Override
    public List<String> details(BackendContext context) {
        return details;
    }
}
