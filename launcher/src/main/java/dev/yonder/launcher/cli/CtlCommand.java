package dev.yonder.launcher.cli;

import dev.yonder.control.Monitor.RouteState;
import dev.yonder.launcher.job.JobControl;
import dev.yonder.launcher.job.JobControl.Answers;
import dev.yonder.launcher.job.JobControl.BundleState;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "ctl",
        description = {
            "Inspect a running job, or swap its backends. Returns once the change holds.",
            "",
            "Actions:",
            "  list               bundles, with their ids, states and versions",
            "  routes             what each transport has carried to each peer",
            "  stop NAME          move the traffic off a backend, and stop it",
            "  start NAME         start a backend",
            "  update NAME [JAR]  replace a backend, by default with its own code",
            "  install JAR        add a backend, and start it",
            "  uninstall NAME     remove a backend",
            ""
        },
        customSynopsis = "yonder ctl JOB [--rank R] [--force] [--json] ACTION",
        footer = "%nExample:%n  yonder ctl tickets --rank 1 stop transport-shm")
public final class CtlCommand implements Callable<Integer> {
    @Mixin
    JobOptions job = new JobOptions();

    @Parameters(index = "1", paramLabel = "ACTION", description = "One of those above.")
    String action = "";

    @Parameters(index = "2..*", hidden = true)
    List<String> operands = new ArrayList<>();

    @Option(names = "--force", description = "Stop or uninstall a backend even if it holds device state.")
    boolean force;

    @Option(names = "--json", description = "Print list or routes as JSON.")
    boolean json;

    @Override
    public Integer call() throws IOException {
        switch (action) {
            case "list" -> list(find("no operand", 0, 0));
            case "routes" -> routes(find("no operand", 0, 0));
            case "stop" -> stop(find("NAME", 1, 1));
            case "start" -> find("NAME", 1, 1).start(operands.getFirst());
            case "update" -> update(find("NAME [JAR]", 1, 2));
            case "install" -> find("JAR", 1, 1).install(Path.of(operands.getFirst()));
            case "uninstall" -> uninstall(find("NAME", 1, 1));
            default ->
                throw new IllegalArgumentException("there is no action '" + action
                        + "'; there are list, routes, stop, start, update, install, uninstall");
        }
        return ExitCode.OK;
    }

    private JobControl find(String wanted, int least, int most) throws IOException {
        if (operands.size() < least || operands.size() > most) {
            throw new IllegalArgumentException("ctl " + action + " takes " + wanted + ", but got " + operands);
        }
        return job.find();
    }

    private void stop(JobControl control) throws IOException {
        if (force) {
            control.forceStop(operands.getFirst());
        } else {
            control.stop(operands.getFirst());
        }
    }

    private void uninstall(JobControl control) throws IOException {
        if (force) {
            control.forceUninstall(operands.getFirst());
        } else {
            control.uninstall(operands.getFirst());
        }
    }

    private void update(JobControl control) throws IOException {
        if (operands.size() == 1) {
            control.update(operands.getFirst());
        } else {
            control.update(operands.getFirst(), Path.of(operands.getLast()));
        }
    }

    private void list(JobControl control) throws IOException {
        Answers<List<BundleState>> answers = control.bundles();
        Listing listing = new Listing("rank", "id", "name", "state", "version", "swappable");
        answers.byRank()
                .forEach((rank, bundles) -> bundles.forEach(bundle -> listing.add(
                        rank, bundle.id(), bundle.name(), bundle.state(), bundle.version(), bundle.swappable())));
        listing.print(json);
        answers.orThrow();
    }

    private void routes(JobControl control) throws IOException {
        Answers<List<RouteState>> answers = control.routes();
        Listing listing = new Listing(
                "rank",
                "peer",
                "transport",
                "current",
                "state",
                "ring",
                "direct",
                "bytes",
                "queued",
                "errors",
                "swaps",
                "why");
        answers.byRank()
                .forEach((rank, routes) -> routes.forEach(route -> listing.add(
                        rank,
                        route.peer(),
                        route.transport(),
                        route.current(),
                        route.state(),
                        route.ringOperations(),
                        route.directOperations(),
                        route.bytes(),
                        route.queued(),
                        route.errors(),
                        route.swaps(),
                        route.why())));
        listing.print(json);
        answers.orThrow();
    }
}
