package dev.yonder.backend.soft;

import dev.yonder.dpu.DpuSymbol;
import dev.yonder.spi.BackendThreads;
import dev.yonder.spi.dpu.Device;
import dev.yonder.spi.dpu.DpuDriver;
import dev.yonder.spi.dpu.DpuProfile;
import dev.yonder.spi.dpu.DpuRun;
import dev.yonder.spi.dpu.ProgramImage;
import dev.yonder.spi.dpu.Transfer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** The driver of the software device. It delegates to the hardware, the two kinds of program and their schedulers. */
final class SoftDriver implements DpuDriver {
    private final ThreadPoolExecutor threads = BackendThreads.newPool("yonder-dpu-tasklet");
    private final KernelScheduler kernels = new KernelScheduler(threads);
    private final ExecutableScheduler executables = new ExecutableScheduler(threads);
    private final ParallelCopier copier = new ParallelCopier();

    @Override
    public Device allocate(int count, boolean wholeRanks, DpuProfile profile, List<Device> others) {
        MachineSpec machine = MachineSpec.of(profile);
        int taken = others.stream().mapToInt(other -> other.rankSizes().size()).sum();
        return Hardware.build(machine, machine.rankSizes(count, wholeRanks, MachineSpec.RANKS - taken));
    }

    @Override
    public Object load(Device device, List<Integer> dpus, ProgramImage image) {
        Hardware hardware = new Hardware(device);
        Object state =
                switch (image) {
                    case ProgramImage.Executable file ->
                        new ExecutableLoader(file, hardware)
                                .install(dpus, copier)
                                .state();
                    case ProgramImage.Kernel(var kernel) -> {
                        KernelProgram program = KernelProgram.link(kernel, hardware);
                        dpus.forEach(program::install);
                        yield program.state();
                    }
                };
        dpus.forEach(dpu -> hardware.setProgram(dpu, state));
        return state;
    }

    @Override
    public Optional<DpuSymbol> symbol(Device device, Object program, String name) {
        return ExecutableProgram.describes(program)
                ? ExecutableProgram.resume(program).symbol(name)
                : KernelProgram.resume(program, new Hardware(device)).symbol(name);
    }

    @Override
    public void transfer(Device device, Transfer transfer) {
        new Hardware(device).transfer(transfer, copier);
    }

    @Override
    public void launch(Device device, DpuRun run) {
        Hardware hardware = new Hardware(device);
        List<Integer> withKernels = new ArrayList<>();
        List<Integer> withExecutables = new ArrayList<>();
        for (int dpu : run.dpus()) {
            (ExecutableProgram.describes(run.program(dpu)) ? withExecutables : withKernels).add(dpu);
        }
        if (!withKernels.isEmpty()) {
            LaunchClasses.loadForKernels();
            withKernels.forEach(hardware::clearLog);
            kernels.start(run, hardware, withKernels);
        }
        if (!withExecutables.isEmpty()) {
            LaunchClasses.loadForExecutables();
            executables.start(run, hardware, withExecutables);
        }
    }

    @Override
    public String log(Device device, int dpu) {
        Hardware hardware = new Hardware(device);
        Object program = hardware.program(dpu);
        return ExecutableProgram.describes(program)
                ? ExecutableProgram.resume(program).log(hardware, dpu)
                : hardware.log(dpu);
    }

    /** Makes idle threads exit at once. Launches continue. */
    @Override
    public void close() {
        threads.setKeepAliveTime(1, TimeUnit.MILLISECONDS);
        copier.close();
    }
}
