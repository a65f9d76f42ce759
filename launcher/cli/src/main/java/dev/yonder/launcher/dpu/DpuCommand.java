package dev.yonder.launcher.dpu;

import picocli.CommandLine.Command;

@Command(
        name = "dpu",
        description = "Run a program on a DPU, with or without UPMEM's SDK.",
        synopsisSubcommandLabel = "COMMAND",
        footer = "%nExample:%n  yonder dpu run helloworld",
        subcommands = DpuRunCommand.class)
public final class DpuCommand {}
