package dev.yonder.launcher.bench;

import dev.yonder.launcher.bench.compare.CompareBench;
import dev.yonder.launcher.bench.compare.RmaBench;
import dev.yonder.launcher.bench.dpu.DpuBench;
import dev.yonder.launcher.bench.offload.OffloadBench;
import dev.yonder.launcher.bench.storage.StorageBench;
import picocli.CommandLine.Command;

@Command(
        name = "bench",
        description = "Measure Yonder on this machine. Every suite checks the data that it moves.",
        synopsisSubcommandLabel = "SUITE",
        footer = "%nExample:%n  yonder bench rma --json",
        subcommands = {
            CompareBench.class,
            RmaBench.class,
            SwapBench.class,
            StorageBench.class,
            OffloadBench.class,
            DpuBench.class
        })
public final class BenchCommand {}
