package dev.yonder.launcher.cli;

import dev.yonder.control.offload.ServiceClient;
import dev.yonder.control.offload.WorkerSpec;
import dev.yonder.launcher.job.Usage;
import dev.yonder.launcher.service.CpuList;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "start",
        description = {
            "Start a worker that stays until it is stopped, and print its id. Programs join it by that id.",
            "With only the id of one that has died, start that one again as it was described."
        },
        footer = "%nExample:%n  yonder service start --worker 7 --plugin rdmo --cpus 2-3")
final class ServiceStart implements Callable<Integer> {
    @Mixin
    ServiceOptions service = new ServiceOptions();

    @Option(names = "--worker", paramLabel = "ID", description = "Its id; by default, a fresh one.")
    @Nullable
    Long id;

    @Option(names = "--group", paramLabel = "ID", description = "Its group; by default 0.")
    long group;

    @Option(names = "--plugin", paramLabel = "NAME", description = "One of the service's plugins.")
    List<String> plugins = new ArrayList<>();

    @Option(names = "--cpus", paramLabel = "LIST", description = "Some of the service's CPUs.")
    @Nullable
    String cpus;

    @Option(names = "--env", paramLabel = "NAME=VALUE", description = "A variable of its environment.")
    Map<String, String> environment = new LinkedHashMap<>();

    @Option(names = "--restart", paramLabel = "N", description = "Start it again when it dies, at most N times.")
    int restarts;

    @Mixin
    JvmOptionList jvmOptions = new JvmOptionList();

    @Mixin
    SettingOptions settings = new SettingOptions();

    @Override
    public Integer call() throws IOException {
        Usage.requireAtLeast("--worker", id == null ? 0 : id, 0);
        Usage.requireAtLeast("--restart", restarts, 0);
        List<Integer> chosen = cpus == null ? List.of() : List.copyOf(CpuList.parse(cpus));
        ServiceClient client = service.find();
        if (client.workers().stream().anyMatch(row -> Objects.equals(row.id(), id))) {
            throw new IOException("worker " + id + " runs already");
        }
        ServiceClient.Line line = client.attach(new WorkerSpec(
                id == null ? WorkerSpec.ANY_ID : id,
                group,
                true,
                plugins,
                chosen,
                environment,
                settings.read(),
                jvmOptions.read(),
                restarts));
        line.channel().close();
        System.out.println(line.worker().id());
        return ExitCode.OK;
    }
}
