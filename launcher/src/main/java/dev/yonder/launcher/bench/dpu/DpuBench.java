package dev.yonder.launcher.bench.dpu;

import picocli.CommandLine.Command;

@Command(name = "dpu", hidden = true)
public final class DpuBench {}
