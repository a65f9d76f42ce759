package dev.yonder.launcher.cli;

import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;

@Command(
        name = "exec",
        description = {
            "Become one rank of a job that another launcher starts.",
            "Under mpirun or srun --mpi=pmix, PMIx gives all that it needs.",
            "Otherwise YONDER_RANK and YONDER_SIZE give its place, YONDER_ROOT the HOST:PORT at which rank 0 listens, and"
                    + " YONDER_KEY_FILE a file with the job's secret."
        },
        customSynopsis = "yonder exec [OPTION]... PROGRAM [ARG...]",
        footer =
                "%nExamples:%n  mpirun -n 8 yonder exec Tickets.java%n  YONDER_RANK=1 YONDER_SIZE=2 YONDER_ROOT=node0:7000 YONDER_KEY_FILE=job.key \\%n"
                        + "    yonder exec Tickets.java")
public final class ExecCommand implements Callable<Integer> {
    @Mixin
    LaunchOptions options = new LaunchOptions();

    @Override
    public Integer call() throws IOException {
        options.toLaunch().exec();
        return ExitCode.SOFTWARE;
    }
}
