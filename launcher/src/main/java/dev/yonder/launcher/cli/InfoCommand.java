package dev.yonder.launcher.cli;

import dev.yonder.control.Monitor;
import dev.yonder.control.Monitor.BackendState;
import dev.yonder.launcher.embed.Container;
import dev.yonder.launcher.embed.Installation;
import dev.yonder.launcher.embed.LaunchSettings;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "info",
        description = "List the backends, and why each can or cannot run here.",
        footer = "%nExample:%n  yonder info --json")
public final class InfoCommand implements Runnable {
    @Option(names = "--json", description = "Print JSON.")
    boolean json;

    private record Info(String version, String java, List<Map<String, Object>> backends) {}

    @Override
    public void run() {
        Listing backends = new Listing("kind", "name", "priority", "available", "why");
        try (Container container = Container.join(new LaunchSettings(Map.of(LaunchSettings.LOG_LEVEL, "error")))) {
            container.service(Monitor.class).backends().stream()
                    .sorted(Comparator.comparing(BackendState::kind).thenComparing(backend -> -backend.priority()))
                    .forEach(backend -> backends.add(
                            backend.kind(),
                            backend.name(),
                            backend.priority(),
                            backend.problem().isEmpty(),
                            backend.problem().isEmpty() ? "it passed its checks and opened here" : backend.problem()));
        }
        Info info = new Info(Installation.version(), Runtime.version().toString(), backends.objects());
        System.out.println(
                json
                        ? Listing.toJson(info)
                        : "Yonder " + info.version() + " on Java " + info.java() + "\n\n" + backends.toTable());
    }
}
