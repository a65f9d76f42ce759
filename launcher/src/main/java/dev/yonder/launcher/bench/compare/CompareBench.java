package dev.yonder.launcher.bench.compare;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
        name = "compare",
        description = "Run Yonder beside Open MPI 5, and say which targets are met.",
        footer = "%nExample:%n  yonder bench compare rma --route tcp --case put")
public final class CompareBench implements Callable<Integer> {
    @Parameters(paramLabel = "PART", description = "The parts to run; all by default.")
    List<String> parts = new ArrayList<>();

    @Mixin
    Choices choices = new Choices();

    @Override
    public Integer call() throws IOException, InterruptedException {
        Report report = new Report(choices.json);
        try (Jobs jobs = new Jobs(new OpenMpi(null))) {
            RmaPart.run(jobs, choices).forEach(report::add);
        }
        report.finish();
        return ExitCode.OK;
    }
}
