package dev.yonder.benchmarks.compare;

import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;

@Command(
        name = "rma",
        description = {
            "Time puts, gets, atomics and accumulates between two ranks: on shm, on shm with every operation sent"
                    + " through the ring, and on TCP.",
            "Times are for one operation, flush included, beside the floor that bare Java sets. 'bench compare rma' adds"
                    + " Open MPI.",
            "The cases are put, get, fetch-add, compare-swap, put-64x8B, put-64x1MiB and accumulate."
        },
        footer = "%nExample:%n  yonder bench rma --route tcp --case put,get --json")
public final class RmaBench implements Callable<Integer> {
    @Mixin
    Choices choices = new Choices();

    @Override
    public Integer call() throws IOException, InterruptedException {
        choices.check(RmaCase.ALL);
        Report report = new Report(choices.json, List.of());
        try (Jobs jobs = new Jobs(null, 2)) {
            RmaPart.run(jobs, choices, report);
        }
        report.finish();
        return ExitCode.OK;
    }
}
