package dev.yonder.launcher.cli;

import dev.yonder.control.JobKey;
import dev.yonder.control.offload.ServiceRuntime;
import dev.yonder.launcher.embed.Scratch;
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
import java.util.SortedSet;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;

@Command(
        name = "service",
        description = {
            "Run the daemon that starts offload workers, until it is stopped. It prints the settings that its clients need.",
            "Whoever has its key can run code as your user."
        },
        footer = "%nExample:%n  yonder service --listen 10.0.0.2:7100 --key-file service.key --max-workers 8",
        subcommands = {ServiceList.class, ServiceStart.class, ServiceStop.class})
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

    @Option(names = "--plugin-dir", paramLabel = "DIR", description = "Also offer the plugin jars in this folder.")
    List<Path> folders = new ArrayList<>();

    @Override
    public Integer call() throws IOException, InterruptedException {
        InetSocketAddress address = HostPort.resolve("--listen", listen);
        SortedSet<Integer> chosen = checkOptions();
        Path file = keyFile == null ? Scratch.newFolder().resolve(ServiceRuntime.KEY_FILE) : keyFile.toAbsolutePath();
        if (!Files.exists(file)) {
            JobKey.random().write(file);
        }
        JobKey key = JobKey.read(file);
        try (Service service = listen(address, key, new Workers(maxWorkers, chosen, 1, key))) {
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
        if (maxWorkers < 1 || maxWorkers > MAX_WORKERS) {
            throw new IllegalArgumentException(
                    "--max-workers is " + maxWorkers + ", but must be from 1 to " + MAX_WORKERS);
        }
        folders.stream()
                .filter(folder -> !Files.isDirectory(folder))
                .findFirst()
                .ifPresent(folder -> {
                    throw new IllegalArgumentException("--plugin-dir is '" + folder + "', which is not a folder");
                });
        SortedSet<Integer> allowed = CpuList.allowed();
        SortedSet<Integer> chosen = cpus == null ? allowed : CpuList.parse(cpus);
        if (!allowed.containsAll(chosen)) {
            throw new IllegalArgumentException(
                    "--cpus is " + cpus + ", but this process has only " + CpuList.format(allowed));
        }
        return chosen;
    }

    private Service listen(InetSocketAddress address, JobKey key, Workers workers) throws IOException {
        try {
            return new Service(address, key, workers, folders);
        } catch (IOException e) {
            throw new IOException("cannot listen at " + listen + ": " + e.getMessage(), e);
        }
    }
}
