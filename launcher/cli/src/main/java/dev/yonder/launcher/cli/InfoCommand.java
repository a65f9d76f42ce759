package dev.yonder.launcher.cli;

import dev.yonder.control.management.Monitor;
import dev.yonder.control.management.Monitor.BackendState;
import dev.yonder.launcher.embed.Container;
import dev.yonder.launcher.embed.Installation;
import dev.yonder.launcher.embed.LaunchSettings;
import java.io.IOException;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "info",
        description = "List the backends, and why each can or cannot run here; or test them with --check.",
        footer = "%nExamples:%n  yonder info --json%n  yonder info --check --dir /mnt/nvme")
public final class InfoCommand implements Callable<Integer> {
    @Option(names = "--json", description = "Print JSON.")
    boolean json;

    @Mixin
    CheckOptions check = new CheckOptions();

    @Mixin
    SettingOptions settings = new SettingOptions();

    private record Info(String version, String java, List<Map<String, Object>> backends) {}

    @Override
    public Integer call() throws IOException, InterruptedException {
        if (check.isWanted()) {
            return check.run(settings.read(), json) ? ExitCode.OK : ExitCode.SOFTWARE;
        }
        list();
        return ExitCode.OK;
    }

    private void list() {
        Listing backends = new Listing("kind", "name", "priority", "available", "why");
        Map<String, String> given = settings.read();
        given.putIfAbsent(LaunchSettings.LOG_LEVEL, "error");
        try (Container container = Container.join(new LaunchSettings(given))) {
            List<BackendState> states = container.service(Monitor.class).backends().stream()
                    .sorted(Comparator.comparing(BackendState::kindName).thenComparing(backend -> -backend.priority()))
                    .toList();
            states.forEach(backend -> backends.add(
                    backend.kindName(),
                    backend.name(),
                    backend.priority(),
                    backend.problem().isEmpty(),
                    why(backend, states)));
        }
        Info info = new Info(Installation.version(), Runtime.version().toString(), backends.objects());
        System.out.println(
                json
                        ? Listing.toJson(info)
                        : "Yonder " + info.version() + " on Java " + info.java() + "\n\n" + backends.toTable());
    }

    private static String why(BackendState backend, List<BackendState> all) {
        if (!backend.problem().isEmpty()) {
            return backend.problem();
        }
        List<BackendState> better = all.stream()
                .filter(other -> other.kind().equals(backend.kind()) && other.priority() > backend.priority())
                .toList();
        return better.isEmpty()
                        || better.stream().anyMatch(other -> other.problem().isEmpty())
                ? "it passed its checks and opened here"
                : better.stream()
                        .map(other -> other.name() + " cannot run here: " + other.problem())
                        .collect(Collectors.joining("; ", "it is chosen, because ", ""));
    }
}
