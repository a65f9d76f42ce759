package dev.yonder.launcher.bench.compare;

import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;

@Command(
        name = "rma",
        description = {
            "Time puts, gets, atomics and accumulates between two ranks: on shm, on shm with every operation sent"
                    + " through the ring, and on TCP.",
            "Times are for one operation, flush included, beside the floor that bare Java sets. 'bench compare' adds"
                    + " Open MPI."
        },
        footer = "%nExample:%n  yonder bench rma --route tcp --case put,get --json")
public final class RmaBench implements Callable<Integer> {
    @Mixin
    Choices choices = new Choices();

    @Override
    public Integer call() throws IOException, InterruptedException {
        choices.check();
        Report report = new Report(choices.json, null);
        try (Jobs jobs = new Jobs(null)) {
            report.add(RmaPart.run(jobs, choices));
        }
        report.finish();
        return ExitCode.OK;
    }
}
