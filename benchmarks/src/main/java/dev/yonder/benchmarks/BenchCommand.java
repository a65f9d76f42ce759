package dev.yonder.benchmarks;

import dev.yonder.benchmarks.compare.CompareBench;
import dev.yonder.benchmarks.compare.RmaBench;
import dev.yonder.benchmarks.dpu.DpuBench;
import dev.yonder.benchmarks.offload.OffloadBench;
import dev.yonder.benchmarks.storage.StorageBench;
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
