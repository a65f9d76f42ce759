package dev.yonder.launcher.cli;

import dev.yonder.control.ControlChannel;
import dev.yonder.control.discovery.RankRecord;
import dev.yonder.control.management.CtlRequest.Action;
import dev.yonder.control.management.Monitor.PeerState;
import dev.yonder.control.management.Monitor.RouteState;
import dev.yonder.launcher.job.JobControl;
import dev.yonder.launcher.job.JobControl.Answers;
import dev.yonder.launcher.job.JobControl.BundleState;
import dev.yonder.launcher.job.Usage;
import dev.yonder.settings.Spelling;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.function.BiConsumer;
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
            "  list               bundles, with their ids, states and versions",
            "  routes             what each transport has carried to each peer",
            "  peers              each rank's and outsider's state, its link and whether it votes",
            "  stop NAME          move the traffic off a backend, and stop it",
            "  start NAME         start a backend",
            "  update NAME [JAR]  replace a backend, by default with its own code",
            "  install JAR        add a backend, and start it",
            "  uninstall NAME     remove a backend",
            ""
        },
        customSynopsis = "yonder ctl JOB [--rank R | --worker ID] [--wait TIME] [--force] [--json] ACTION",
        footer = "%nExample:%n  yonder ctl tickets --rank 1 stop transport-shm")
public final class CtlCommand implements Callable<Integer> {
    public static final List<String> ACTIONS =
            List.of("list", "routes", "peers", "stop", "start", "update", "install", "uninstall");

    @Mixin
    JobOptions job = new JobOptions();

    @Parameters(index = "1", paramLabel = "ACTION", description = "One of those above.")
    String action = "";

    @Parameters(index = "2..*", paramLabel = "OPERAND", hidden = true)
    List<String> operands = new ArrayList<>();

    @Option(
            names = "--worker",
            paramLabel = "ID",
            description = "Only this offload worker, which a rank of the job uses.")
    @Nullable
    Long worker;

    @Option(names = "--force", description = "Stop or uninstall a backend even if it holds device state.")
    boolean force;

    @Option(names = "--json", description = "Print list, routes or peers as JSON.")
    boolean json;

    @Override
    public Integer call() throws IOException {
        switch (action) {
            case "list" -> list(find("no operand", 0, 0));
            case "routes" -> routes(find("no operand", 0, 0));
            case "peers" -> peers(find("no operand", 0, 0));
            case "stop" -> find("NAME", 1, 1).change(force ? Action.FORCE_STOP : Action.STOP, operands);
            case "start" -> find("NAME", 1, 1).change(Action.START, operands);
            case "update" -> find("NAME [JAR]", 1, 2).change(Action.UPDATE, operands);
            case "install" -> find("JAR", 1, 1).change(Action.INSTALL, operands);
            case "uninstall" -> find("NAME", 1, 1).change(force ? Action.FORCE_UNINSTALL : Action.UNINSTALL, operands);
            default -> throw new IllegalArgumentException(Spelling.unknown("action", action, ACTIONS));
        }
        return ExitCode.OK;
    }

    private JobControl find(String wanted, int least, int most) throws IOException {
        boolean fits = operands.size() >= least && operands.size() <= most;
        Usage.require(fits, "ctl %s takes %s, but got %s", action, wanted, operands);
        return worker == null ? job.find() : findWorker(worker);
    }

    /** A rank that uses the worker passes the requests on. */
    private JobControl findWorker(long id) throws IOException {
        Usage.require(job.rank == null, "--worker does not go with --rank");
        JobControl control = job.find();
        SortedSet<Long> known = new TreeSet<>();
        for (RankRecord rank : control.ranks()) {
            try (ControlChannel channel = control.rank(rank.rank()).connect()) {
                channel.ask(List.of("worker")).forEach(other -> known.add(Long.valueOf(other)));
            } catch (IOException _) {
                // Another rank may have it.
            }
            if (known.contains(id)) {
                return control.through(rank.rank(), List.of("worker", "" + id));
            }
        }
        throw new IOException("job '" + job.job + "' has no worker " + id + "; it has " + known);
    }

    private void list(JobControl control) throws IOException {
        Answers<List<BundleState>> answers = control.bundles();
        Listing listing = new Listing(subject(), "id", "name", "state", "version", "swappable");
        BiConsumer<Object, List<BundleState>> add = (who, bundles) -> bundles.forEach(bundle ->
                listing.add(who, bundle.id(), bundle.name(), bundle.state(), bundle.version(), bundle.swappable()));
        // A table says it once if all ranks have the same bundles.
        if (!json
                && answers.byRank().size() > 1
                && answers.failures().isEmpty()
                && Set.copyOf(answers.byRank().values()).size() == 1) {
            add.accept("all", answers.byRank().firstEntry().getValue());
        } else {
            answers.byRank().forEach((rank, bundles) -> add.accept(Objects.requireNonNullElse(worker, rank), bundles));
        }
        listing.print(json);
        answers.orThrow();
    }

    private void routes(JobControl control) throws IOException {
        Listing listing = new Listing(
                subject(),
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
        if (worker == null) {
            Answers<List<RouteState>> answers = control.routes();
            answers.byRank()
                    .forEach((rank, routes) -> routes.forEach(route -> addRow(listing, rank, route.peer(), route)));
            listing.print(json);
            answers.orThrow();
            return;
        }
        // A worker's peers are hosts and members, so it names each before its route.
        try (ControlChannel channel = control.connect()) {
            List<String> answer = channel.ask(List.of("worker", "" + worker, "routes"));
            for (int at = 0; at < answer.size(); at += 1 + RouteState.WORDS) {
                addRow(listing, worker, answer.get(at), RouteState.decode(answer.subList(at + 1, answer.size())));
            }
        }
        listing.print(json);
    }

    private void peers(JobControl control) throws IOException {
        Usage.require(worker == null, "ctl peers lists the ranks of a job, and does not go with --worker");
        Listing listing = new Listing("rank", "peer", "id", "state", "silenceMs", "transport", "cipher", "votes");
        Answers<List<PeerState>> answers = control.peers();
        answers.byRank()
                .forEach((rank, peers) -> peers.forEach(peer -> listing.add(
                        rank,
                        peer.peer(),
                        peer.id().toString(),
                        peer.state(),
                        peer.silenceMs(),
                        peer.transport(),
                        peer.cipher(),
                        peer.votes())));
        listing.print(json);
        answers.orThrow();
    }

    private String subject() {
        return worker == null ? "rank" : "worker";
    }

    private static void addRow(Listing listing, Number who, Object peer, RouteState route) {
        listing.add(
                who,
                peer,
                route.transport(),
                route.current(),
                route.state(),
                route.ringOperations(),
                route.directOperations(),
                route.bytes(),
                route.queued(),
                route.errors(),
                route.swaps(),
                route.why());
    }
}
