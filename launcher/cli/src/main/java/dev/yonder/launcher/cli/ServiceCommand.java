package dev.yonder.launcher.cli;

import dev.yonder.control.JobKey;
import dev.yonder.control.offload.ServiceClient;
import dev.yonder.control.offload.ServiceRuntime;
import dev.yonder.launcher.embed.Scratch;
import dev.yonder.launcher.job.Usage;
import dev.yonder.launcher.service.CpuList;
import dev.yonder.launcher.service.Service;
import dev.yonder.launcher.service.Workers;
import dev.yonder.settings.HostPort;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "service",
        description = {
            "Run the daemon that starts offload workers, until it is stopped. It prints the settings that its clients need.",
            "Whoever has its key can run code as your user."
        },
        footer = "%nExample:%n  yonder service --listen 10.0.0.2:7100 --key-file service.key --max-workers 8",
        subcommands = ServiceStart.class)
public final class ServiceCommand implements Callable<Integer> {
    private static final int MAX_WORKERS = 4096;

    @Option(
            names = "--listen",
            paramLabel = "HOST:PORT",
            description = "Where to listen; by default, a free port on loopback.")
    String listen = "127.0.0.1:0";

    @Option(
            names = "--key-file",
            paramLabel = "FILE",
            description = "The key. A new one is written if the file does not exist; by default, a temporary one.")
    @Nullable
    Path keyFile;

    @Option(
            names = "--max-workers",
            paramLabel = "N",
            description = "How many may run at once; by default ${DEFAULT-VALUE}.")
    int maxWorkers = Service.DEFAULT_MAX_WORKERS;

    @Option(
            names = "--cpus",
            paramLabel = "LIST",
            description = "The CPUs that workers may use, such as 0-3,8; by default, all.")
    @Nullable
    String cpus;

    @Option(
            names = "--plugin-dir",
            paramLabel = "DIR",
            description = "Also offer the plugin jars in this folder, with its library bundles.")
    List<Path> folders = new ArrayList<>();

    @Mixin
    JvmOptionList jvmOptions = new JvmOptionList();

    @Override
    public Integer call() throws IOException, InterruptedException {
        InetSocketAddress address = HostPort.resolve("--listen", listen);
        SortedSet<Integer> chosen = checkOptions();
        Path file = keyFile == null ? Scratch.newFolder().resolve(ServiceRuntime.KEY_FILE) : keyFile.toAbsolutePath();
        if (!Files.exists(file)) {
            JobKey.random().write(file);
        }
        JobKey key = JobKey.read(file);
        try (Service service =
                listen(address, key, new Workers(maxWorkers, chosen, 1, key, folders, jvmOptions.read()))) {
            if (ServiceOptions.running().isEmpty()) {
                Files.writeString(ServiceOptions.record(), HostPort.format(service.address()) + "\n" + file);
                ServiceOptions.record().toFile().deleteOnExit();
            }
            Runtime.getRuntime().addShutdownHook(new Thread(service::close, "yonder-service-stop"));
            System.out.println("offload.service=" + HostPort.format(service.address()) + "\noffload.keyFile=" + file);
            service.awaitStop();
        }
        return ExitCode.OK;
    }

    private SortedSet<Integer> checkOptions() throws IOException {
        Usage.requireBetween("--max-workers", maxWorkers, 1, MAX_WORKERS);
        for (Path folder : folders) {
            Usage.require(Files.isDirectory(folder), "--plugin-dir is '%s', which is not a folder", folder);
        }
        SortedSet<Integer> allowed = CpuList.allowed();
        SortedSet<Integer> chosen = cpus == null ? allowed : CpuList.parse(cpus);
        Usage.require(
                allowed.containsAll(chosen),
                "--cpus is %s, but this process has only %s",
                cpus,
                CpuList.format(allowed));
        return chosen;
    }

    private Service listen(InetSocketAddress address, JobKey key, Workers workers) throws IOException {
        try {
            return new Service(address, key, workers);
        } catch (IOException e) {
            throw new IOException("cannot listen at " + listen + ": " + e.getMessage(), e);
        }
    }

    @Command(description = "List a service's plugins and workers.", footer = "%nExample:%n  yonder service list --json")
    void list(@Mixin ServiceOptions service, @Option(names = "--json", description = "Print JSON.") boolean json)
            throws IOException {
        ServiceClient client = service.find();
        ServiceClient.Offer offer = client.offer();
        Listing plugins = new Listing("plugin", "version");
        offer.plugins().forEach(plugin -> plugins.add(plugin.name(), plugin.version()));
        Listing workers = new Listing("worker", "group", "pid", "cpus", "job");
        client.workers().forEach(row -> workers.add(row.id(), row.group(), row.pid(), row.cpus(), row.job()));
        String address = HostPort.format(client.address());
        if (json) {
            System.out.println(Listing.toJson(new TreeMap<>(Map.of(
                    "address", address,
                    "maxWorkers", offer.maxWorkers(),
                    "cpus", offer.cpus(),
                    "plugins", plugins.objects(),
                    "workers", workers.objects()))));
        } else {
            System.out.printf(
                    "%s, up to %d workers on CPUs %s%n%n%s%n%n%s%n",
                    address, offer.maxWorkers(), CpuList.format(offer.cpus()), plugins.toTable(), workers.toTable());
        }
    }

    @Command(
            description = "Stop a service with all its workers, or one worker.",
            footer = "%nExample:%n  yonder service stop --worker 7")
    void stop(
            @Mixin ServiceOptions service,
            @Option(names = "--worker", paramLabel = "ID", description = "Only this worker.") @Nullable Long worker)
            throws IOException {
        if (worker == null) {
            service.find().stop();
        } else {
            service.find().stopWorker(worker);
        }
    }
}
