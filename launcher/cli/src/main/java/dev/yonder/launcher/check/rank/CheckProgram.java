package dev.yonder.launcher.check.rank;

import dev.yonder.ErrorCode;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.control.management.Monitor;
import dev.yonder.control.management.Monitor.BackendState;
import dev.yonder.launcher.embed.Container;
import dev.yonder.launcher.embed.LaunchSettings;
import dev.yonder.launcher.jvm.JvmOptions;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/**
 * A rank that checks one backend. Its arguments are the {@link Kind}, the backend's name and a folder that the command
 * deletes. After a failure it closes nothing, since a close could wait for the broken backend or hide the cause.
 */
public final class CheckProgram {
    private CheckProgram() {}

    /** Returns the options with which a JVM that crashes writes only into the folder, unless the user has named a place. */
    public static List<String> crashOptions(Path folder) {
        if (JvmOptions.ofEnvironment().stream().anyMatch(option -> option.startsWith("-XX:ErrorFile="))) {
            return List.of();
        }
        return List.of(
                "-XX:-CreateCoredumpOnCrash",
                "-XX:ErrorFile=" + folder.toString().replace("%", "%%") + "/crash-%p.log");
    }

    public static void main(String[] arguments) {
        String name = arguments[1];
        try {
            run(Kind.valueOf(arguments[0]), name, Path.of(arguments[2]));
            return;
        } catch (CheckFailure e) {
            Say.FAILED.print(String.valueOf(e.getMessage()));
        } catch (YonderException e) {
            (e.code() == ErrorCode.PEER_FAILED ? Say.LOST_PEER : Say.FAILED).print(e.code() + ": " + e.getMessage());
        } catch (IOException | InterruptedException | RuntimeException | Error e) {
            Say.FAILED.print(e.toString());
        }
        Runtime.getRuntime().halt(1);
    }

    private static void run(Kind kind, String name, Path folder) throws IOException, InterruptedException {
        Container container;
        try {
            container = Container.joinWith(LaunchSettings.ofProcess(Map.of()), kind.word(), name);
        } catch (YonderException e) {
            if (kind != Kind.TRANSPORT || e.code() != ErrorCode.NO_BACKEND) {
                throw e;
            }
            Say.UNAVAILABLE.print(String.valueOf(e.getMessage()).replaceFirst(".*? " + name + " cannot run: ", ""));
            return;
        }
        Yonder yonder = container.service(Yonder.class);
        Monitor monitor = container.service(Monitor.class);
        if (kind != Kind.OFFLOAD && !open(monitor, kind, name)) {
            container.close();
            return;
        }
        switch (kind) {
            case TRANSPORT -> new TransportCheck(yonder, monitor, name).run();
            case STORAGE -> new StorageCheck(yonder, folder).run(name);
            case DPU -> DpuCheck.run(yonder, name);
            case OFFLOAD -> OffloadCheck.run(yonder, crashOptions(folder));
        }
        Say.STEP.print("closing");
        yonder.close();
        container.close();
        Say.PASSED.print("");
    }

    /** Reports a backend's details, or else why it cannot run. Returns whether it can. */
    private static boolean open(Monitor monitor, Kind kind, String name) {
        Say.STEP.print("opening it");
        BackendState backend = monitor.backends().stream()
                .filter(state ->
                        state.kindName().equals(kind.word()) && state.name().equals(name))
                .findFirst()
                .orElseThrow(() -> new CheckFailure("its bundle has registered no backend named " + name));
        if (!backend.problem().isEmpty()) {
            Say.UNAVAILABLE.print(backend.problem());
            return false;
        }
        if (monitor.rank() == 0) {
            monitor.details(backend).forEach(Say.DETAIL::print);
        }
        return true;
    }
}
