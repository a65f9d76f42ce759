package dev.yonder.launcher.bench.offload;

import picocli.CommandLine.Command;

@Command(name = "offload", hidden = true)
public final class OffloadBench {}
