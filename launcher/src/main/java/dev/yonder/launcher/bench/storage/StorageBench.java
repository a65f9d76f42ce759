package dev.yonder.launcher.bench.storage;

import picocli.CommandLine.Command;

@Command(name = "storage", hidden = true)
public final class StorageBench {}
