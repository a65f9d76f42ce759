package dev.yonder.launcher.bench;

import picocli.CommandLine.Command;

@Command(
        name = "bench",
        description = "Measure Yonder on this machine. Every suite checks the data that it moves.",
        synopsisSubcommandLabel = "SUITE",
        footer = "%nExample:%n  yonder bench rma --json",
        subcommands = {RmaBench.class, SwapBench.class})
public final class BenchCommand {}
