package dev.yonder.launcher.cli;

import dev.yonder.control.management.CtlRequest.Action;
import dev.yonder.launcher.job.JobWorker;
import dev.yonder.launcher.job.Usage;
import dev.yonder.settings.Spelling;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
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
            "  list               bundles, and which backend serves or cannot run",
            "  routes             what each transport has carried to each peer",
            "  peers              each rank's and outsider's state, its link and whether it votes",
            "  waits              which threads wait, in which call, and for whom",
            "  stop NAME          move the traffic off a backend, and stop it",
            "  start NAME         start a backend",
            "  update NAME [JAR]  replace a backend, by default with its own code",
            "  rollback NAME      take back a backend's last update",
            "  install JAR        add a backend and start it, or add a library",
            "  uninstall NAME     remove a backend or a library",
            "",
            "NAME may also be a bundle's id, or a plugin's name.",
            ""
        },
        customSynopsis =
                "yonder ctl JOB [--rank R | --worker ID | --worker all] [--wait TIME] [--force] [--json] ACTION",
        footer = "%nExample:%n  yonder ctl tickets --rank 1 stop transport-shm")
public final class CtlCommand implements Callable<Integer> {
    private static final String ALL = "all";

    public static final List<String> ACTIONS =
            List.of("list", "routes", "peers", "waits", "stop", "start", "update", "rollback", "install", "uninstall");

    @Mixin
    JobOptions job = new JobOptions();

    @Parameters(index = "1", paramLabel = "ACTION", description = "One of those above.")
    String action = "";

    @Parameters(index = "2..*", paramLabel = "OPERAND", hidden = true)
    List<String> operands = new ArrayList<>();

    @Option(
            names = "--worker",
            paramLabel = "ID",
            description = "Only this offload worker, which a rank of the job uses; or all of them, one at a time.")
    @Nullable
    String worker;

    @Option(
            names = "--force",
            description =
                    "Stop or uninstall a backend even if it holds device state. Update a plugin even if that cuts off its clients.")
    boolean force;

    @Option(names = "--json", description = "Print a listing as JSON.")
    boolean json;

    @Override
    public Integer call() throws IOException {
        switch (action) {
            case "list" -> listings().bundles();
            case "routes" -> listings().routes();
            case "waits" -> listings().waits();
            case "peers" -> {
                Usage.require(worker == null, "ctl peers lists the ranks of a job, and does not go with --worker");
                listings().peers();
            }
            case "stop" -> changes("NAME", 1).apply(force ? Action.FORCE_STOP : Action.STOP, operands);
            case "start" -> changes("NAME", 1).apply(Action.START, operands);
            case "update" -> changes("NAME [JAR]", 2).apply(force ? Action.FORCE_UPDATE : Action.UPDATE, operands);
            case "rollback" ->
                changes("NAME", 1).rollBack(force ? Action.FORCE_ROLLBACK : Action.ROLLBACK, operands.getFirst());
            case "install" -> changes("JAR", 1).apply(Action.INSTALL, operands);
            case "uninstall" -> changes("NAME", 1).apply(force ? Action.FORCE_UNINSTALL : Action.UNINSTALL, operands);
            default -> throw new IllegalArgumentException(Spelling.unknown("action", action, ACTIONS));
        }
        return ExitCode.OK;
    }

    private CtlListings listings() throws IOException {
        return new CtlListings(find("no operand", 0, 0), json);
    }

    private CtlChanges changes(String wanted, int most) throws IOException {
        return new CtlChanges(find(wanted, 1, most), ALL.equals(worker));
    }

    private List<CtlTarget> find(String wanted, int least, int most) throws IOException {
        boolean fits = operands.size() >= least && operands.size() <= most;
        Usage.require(fits, "ctl %s takes %s, but got %s", action, wanted, operands);
        if (worker == null) {
            return List.of(new CtlTarget(job.find(), null));
        }
        Usage.require(job.rank == null, "--worker does not go with --rank");
        Usage.require(worker.matches(ALL + "|\\d{1,18}"), "--worker takes an id or 'all', not '%s'", worker);
        List<JobWorker> workers = worker.equals(ALL)
                ? JobWorker.allOf(job.find())
                : List.of(JobWorker.find(job.find(), Long.parseLong(worker)));
        return workers.stream()
                .map(found -> new CtlTarget(found.control(), found.id()))
                .toList();
    }
}
