package dev.yonder.launcher.service;

import dev.yonder.ErrorCode;
import dev.yonder.control.ControlChannel;
import dev.yonder.control.JobKey;
import dev.yonder.control.management.CtlRequest;
import dev.yonder.control.offload.Refusal;
import dev.yonder.control.offload.ServiceClient;
import dev.yonder.control.offload.ServiceRuntime;
import dev.yonder.control.offload.WorkerSpec;
import dev.yonder.control.process.Jvm;
import dev.yonder.settings.Encryption;
import dev.yonder.settings.HostPort;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Gatherers;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One worker, as its service sees it. Thread-safe. */
final class WorkerProcess {
    private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(30);

    final WorkerSpec spec;
    final boolean isRestart;
    final Process process;
    final ServiceClient.Row row;
    private final JobKey key;

    /** Whether it has started with the plugins that a client asked for. Only then is it kept. */
    volatile boolean ready;

    /** Whether it has been told to end. */
    volatile boolean stopping;

    // Guarded by this.
    private @Nullable InetSocketAddress control;
    private @Nullable Refusal failure;

    /** Starts the JVM, without waiting for it. The spec has its id and its CPUs. */
    WorkerProcess(
            WorkerSpec spec, boolean isRestart, boolean confine, List<String> jvmOptions, JobKey key, Path keyFile)
            throws IOException {
        this.spec = spec;
        this.key = key;
        this.isRestart = isRestart;
        String cpus = CpuList.format(spec.cpus());
        List<String> command = new ArrayList<>(confine ? List.of("taskset", "-c", cpus) : List.of());
        command.add(Jvm.command());
        command.addAll(LauncherRuntime.endingWith(
                Stream.concat(jvmOptions.stream(), spec.jvmOptions().stream()).toList()));
        command.addAll(List.of(WorkerMain.class.getName(), "" + spec.id()));
        spec.settings().forEach((name, value) -> command.addAll(List.of(name, value)));
        command.addAll(List.of(Settings.JOB_KEY_FILE, keyFile.toString()));
        ProcessBuilder builder = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT);
        ServiceRuntime.forgetJob(builder.environment());
        builder.environment().putAll(spec.environment());
        process = builder.start();
        row = new ServiceClient.Row(
                spec.id(), spec.group(), process.pid(), WorkerMain.jobName(spec.id(), process.pid()), cpus);
    }

    /** Waits until it has started, and connects to its control port. */
    ControlChannel connect() throws IOException {
        return ControlChannel.connect(awaitStart(), key, Encryption.REMOTE, CONNECT_TIMEOUT);
    }

    private synchronized InetSocketAddress awaitStart() throws IOException {
        if (control == null && failure == null) {
            String line = ServiceRuntime.awaitReport(process).orElse(null);
            if (line == null) {
                failure = new Refusal(
                        ErrorCode.NO_RESOURCES,
                        "the JVM of worker " + spec.id() + " ended; see the service's standard error");
            } else if (line.startsWith(WorkerMain.FAILED)) {
                failure = new Refusal(
                        ErrorCode.INVALID_ARGUMENT,
                        "worker " + spec.id() + " cannot start: " + line.substring(WorkerMain.FAILED.length()));
            } else {
                control = HostPort.resolve("the address of worker " + spec.id(), line);
            }
        }
        if (control == null) {
            throw Objects.requireNonNull(failure);
        }
        return control;
    }

    /** Installs those that it lacks, each after its libraries. */
    synchronized void provide(List<PluginCatalogue.Entry> plugins) throws IOException {
        try (ControlChannel channel = connect()) {
            List<String> serving = ServiceClient.ask(channel, List.of("plugins")).stream()
                    .gather(Gatherers.windowFixed(2))
                    .map(List::getFirst)
                    .toList();
            for (PluginCatalogue.Entry plugin : plugins) {
                if (!serving.contains(plugin.header().name())) {
                    for (PluginCatalogue.Jar library : plugin.libraries()) {
                        install(channel, library);
                    }
                    install(channel, plugin.jar());
                }
            }
        }
    }

    private static void install(ControlChannel channel, PluginCatalogue.Jar jar) throws IOException {
        try (InputStream in = jar.open()) {
            String bytes = Base64.getEncoder().encodeToString(in.readAllBytes());
            ServiceClient.ask(channel, new CtlRequest(CtlRequest.Action.INSTALL, List.of(bytes)).encode());
        }
    }

    /** Asks it to end, kills it if it has not in time, and returns what to wait for. */
    CompletableFuture<?> stop() {
        stopping = true;
        try {
            process.getOutputStream().close();
        } catch (IOException _) {
            // It has ended already.
        }
        CompletableFuture.delayedExecutor(WorkerMain.STOP_LIMIT.toSeconds() + 1, TimeUnit.SECONDS)
                .execute(process::destroyForcibly);
        return process.onExit();
    }
}
