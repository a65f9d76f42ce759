package dev.yonder.backend.soft;

import dev.yonder.dpu.DpuSymbol;
import dev.yonder.spi.dpu.Device;
import dev.yonder.spi.dpu.DpuDriver;
import dev.yonder.spi.dpu.DpuProfile;
import dev.yonder.spi.dpu.DpuRun;
import dev.yonder.spi.dpu.ProgramImage;
import dev.yonder.spi.dpu.Transfer;
import java.util.List;
import java.util.Optional;

/** The driver of the software device. It delegates to the hardware, the programs and the scheduler. */
final class SoftDriver implements DpuDriver {
    private final Scheduler scheduler = new Scheduler();
    private final ParallelCopier copier = new ParallelCopier();

    /** Loads a launch's classes now, because a launch can outlive this bundle and its class loader. */
    SoftDriver() {
        for (Class<?> host : List.of(
                Scheduler.class, Hardware.class, KernelProgram.class, KernelExecution.class, KernelTasklet.class)) {
            Class<?>[] _ = host.getNestMembers();
        }
    }

    @Override
    public Device allocate(int count, boolean wholeRanks, DpuProfile profile, List<Device> others) {
        MachineSpec machine = MachineSpec.of(profile);
        int taken = others.stream().mapToInt(other -> other.rankSizes().size()).sum();
        return Hardware.build(machine, machine.rankSizes(count, wholeRanks, MachineSpec.RANKS - taken));
    }

    @Override
    public Object load(Device device, List<Integer> dpus, ProgramImage image) {
        Hardware hardware = new Hardware(device);
        KernelProgram program = KernelProgram.link(image, hardware);
        for (int dpu : dpus) {
            hardware.reset(dpu);
            program.install(dpu);
        }
        return program.state();
    }

    @Override
    public Optional<DpuSymbol> symbol(Device device, Object program, String name) {
        return KernelProgram.resume(program, new Hardware(device)).symbol(name);
    }

    @Override
    public void transfer(Device device, Transfer transfer) {
        new Hardware(device).transfer(transfer, copier);
    }

    @Override
    public void launch(Device device, DpuRun run) {
        Hardware hardware = new Hardware(device);
        run.dpus().forEach(hardware::clearLog);
        scheduler.start(run, hardware);
    }

    @Override
    public String log(Device device, int dpu) {
        return new Hardware(device).log(dpu);
    }

    @Override
    public void close() {
        scheduler.close();
        copier.close();
    }
}
