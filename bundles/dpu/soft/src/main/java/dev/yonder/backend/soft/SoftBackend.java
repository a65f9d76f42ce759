package dev.yonder.backend.soft;

import dev.yonder.spi.BackendContext;
import dev.yonder.spi.JobBackend;
import dev.yonder.spi.dpu.DpuJob;
import dev.yonder.spi.dpu.DpuProfile;
import dev.yonder.spi.dpu.DriverRunner;
import java.util.List;
import org.osgi.service.component.annotations.Component;

/** DPUs in software. It runs anywhere, so every other DPU backend comes first. */
@Component(service = JobBackend.class, immediate = true)
public final class SoftBackend implements JobBackend<DpuJob> {
    @Override
    public String name() {
        return "soft";
    }

    @Override
    public int priority() {
        return 10;
    }

    @Override
    public Class<DpuJob> jobType() {
        return DpuJob.class;
    }

    @Override
    public Runner<DpuJob> open(BackendContext context) {
        return new DriverRunner(name(), new SoftDriver());
    }

    @Override
    public List<String> details(BackendContext context) {
        MachineSpec machine = MachineSpec.of(DpuProfile.parse(""));
        return List.of(MachineSpec.RANKS + " ranks of " + machine.rankSize() + " DPUs in software, each with "
                + (machine.mramBytes() >> 20) + " MiB of MRAM");
    }
}
