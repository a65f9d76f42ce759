package dev.yonder.services.dpu;

import dev.yonder.ErrorCode;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.control.management.DeviceState;
import dev.yonder.control.management.Monitor;
import dev.yonder.core.JobRoute;
import dev.yonder.core.Lease;
import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuException;
import dev.yonder.dpu.DpuSet;
import dev.yonder.internal.DpuFactory;
import dev.yonder.internal.Model;
import dev.yonder.spi.BackendThreads;
import dev.yonder.spi.JobBackend;
import dev.yonder.spi.dpu.Device;
import dev.yonder.spi.dpu.DpuJob;
import dev.yonder.spi.dpu.DpuProfile;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.stream.Stream;
import org.osgi.framework.BundleContext;
import org.osgi.service.component.annotations.Activate;
import org.osgi.service.component.annotations.Component;

/** Allocates DPU sets, and tracks which backend holds each. Thread-safe. */
@Component(
        service = {Model.class, DeviceState.class},
        immediate = true)
public final class DpuService implements Model, DpuFactory, DeviceState {
    private static final String BACKEND_KEY = "backend";
    /** The values of {@code backend} that libdpu itself knows. */
    private static final Set<String> OF_UPMEM = Set.of("hw", "simulator");

    final BundleContext context;
    final ExecutorService threads = BackendThreads.newPool("yonder-dpu-queue");
    /** The sets whose DPUs have not been freed. */
    final Set<Allocation> allocations = ConcurrentHashMap.newKeySet();

    private final Object allocating = new Object();

    @Activate
    public DpuService(BundleContext context) {
        this.context = context;
    }

    @Override
    public DpuSet allocate(Yonder yonder, int count, boolean wholeRanks, String profileText) {
        Lease lease = Lease.of(yonder);
        if (count < 1 && count != DpuSet.ALL) {
            throw new DpuException(DpuError.ALLOCATION, "cannot allocate " + count + (wholeRanks ? " ranks" : " DPUs"));
        }
        DpuProfile given = DpuProfile.parse(profileText);
        ProfileLimits limits = ProfileLimits.of(given);
        DriverClient backend = new DriverClient(lease, chooseBackend(lease, given));
        DpuProfile profile =
                given.get(BACKEND_KEY).equals(Optional.of(backend.name)) ? given.without(BACKEND_KEY) : given;
        Allocation allocation;
        synchronized (allocating) {
            List<Device> others =
                    heldBy(backend.name).map(other -> other.device).toList();
            Device device = backend.callDriver(driver -> driver.allocate(count, wholeRanks, profile, others));
            allocation = new Allocation(this, lease, backend, device, limits);
            allocations.add(allocation);
        }
        lease.adopt(allocation);
        return new WholeSet(allocation);
    }

    private static String chooseBackend(Lease lease, DpuProfile profile) {
        JobRoute.Backends backends = lease.backends();
        Optional<String> wanted = profile.get(BACKEND_KEY).map(name -> OF_UPMEM.contains(name) ? "upmem" : name);
        if (wanted.isEmpty()) {
            JobRoute<DpuJob> best = backends.routeFor(DpuJob.class);
            // The only backend may be absent for a moment, while a container updates it.
            long graceNs = lease.settings().grace().toNanos();
            lease.progress().await(() -> best.backend().isPresent(), graceNs, true);
            return best.backend()
                    .orElseThrow(() -> new YonderException(
                            ErrorCode.NO_BACKEND, "no DPU backend can run: " + backends.problems(DpuJob.class)))
                    .name();
        }
        List<String> open =
                backends.available(DpuJob.class).stream().map(JobBackend::name).toList();
        String problem = backends.problems(DpuJob.class).get(wanted.get());
        if (open.contains(wanted.get())) {
            return wanted.get();
        }
        throw problem == null
                ? profile.refusal(
                        BACKEND_KEY, "one of the running backends " + open + ", or hw or simulator with upmem")
                : new YonderException(ErrorCode.NO_BACKEND, "DPU backend " + wanted.get() + " cannot run: " + problem);
    }

    private Stream<Allocation> heldBy(String backend) {
        return allocations.stream().filter(allocation -> allocation.backend.name.equals(backend));
    }

    private List<Allocation> openOn(Monitor.BackendState backend) {
        boolean isDpu = backend.kind().equals(DpuJob.class.getSimpleName());
        return heldBy(backend.name()).filter(set -> isDpu && !set.hasEnded()).toList();
    }

    @Override
    public Optional<String> heldOn(Monitor.BackendState backend) {
        List<Allocation> open = openOn(backend);
        int dpus = open.stream().mapToInt(allocation -> allocation.dpuCount).sum();
        return open.isEmpty()
                ? Optional.empty()
                : Optional.of("%d DPU%s in %d open set%s"
                        .formatted(dpus, dpus == 1 ? "" : "s", open.size(), open.size() == 1 ? "" : "s"));
    }

    @Override
    public void removed(Monitor.BackendState backend) {
        openOn(backend).forEach(Allocation::failForLostBackend);
    }
}
