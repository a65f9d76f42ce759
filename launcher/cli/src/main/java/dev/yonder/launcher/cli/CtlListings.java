package dev.yonder.launcher.cli;

import dev.yonder.control.management.Monitor.RouteState;
import dev.yonder.launcher.job.JobControl;
import dev.yonder.launcher.job.JobControl.Answers;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.stream.Gatherers;
import java.util.stream.Stream;

/** The listings of {@code ctl}. Each prints what was answered, and then throws for those that gave no answer. */
record CtlListings(List<CtlTarget> targets, boolean json) {
    void bundles() throws IOException {
        print(
                listing("id", "name", "state", "version", "swappable", "backend", "why"),
                JobControl::bundles,
                bundle -> List.of(
                        bundle.id(),
                        bundle.name(),
                        bundle.state(),
                        bundle.version(),
                        bundle.swappable(),
                        bundle.backend(),
                        bundle.why()),
                !json);
    }

    void routes() throws IOException {
        Listing listing = listing(
                "peer",
                "transport",
                "current",
                "state",
                "ring",
                "direct",
                "fragments",
                "bytes",
                "queued",
                "errors",
                "swaps",
                "why");
        if (targets.getFirst().worker() == null) {
            print(listing, JobControl::routes, route -> cells(route.peer(), route), false);
            return;
        }
        // A worker's peers are hosts and members, so it names each before its route.
        print(
                listing,
                control -> control.query(
                        List.of("routes"),
                        words -> words.stream()
                                .gather(Gatherers.windowFixed(1 + RouteState.WORDS))
                                .toList()),
                words -> cells(words.getFirst(), RouteState.decode(words.subList(1, words.size()))),
                false);
    }

    private static List<Object> cells(Object peer, RouteState route) {
        return List.of(
                peer,
                route.transport(),
                route.current(),
                route.state(),
                route.ringOperations(),
                route.directOperations(),
                route.fragments(),
                route.bytes(),
                route.queued(),
                route.errors(),
                route.swaps(),
                route.why());
    }

    void peers() throws IOException {
        print(
                listing("peer", "id", "state", "silenceMs", "transport", "cipher", "votes"),
                JobControl::peers,
                peer -> List.of(
                        peer.peer(),
                        peer.id().toString(),
                        peer.state(),
                        peer.silenceMs(),
                        peer.transport(),
                        peer.cipher(),
                        peer.votes()),
                false);
    }

    void waits() throws IOException {
        print(
                listing("thread", "waitedMs", "call", "on", "waitsFor", "at"),
                JobControl::waits,
                wait -> List.of(wait.thread(), wait.waitedMs(), wait.call(), wait.place(), wait.ranks(), wait.site()),
                false);
    }

    private Listing listing(String... columns) {
        return new Listing(Stream.concat(Stream.of(targets.getFirst().subject()), Stream.of(columns))
                .toArray(String[]::new));
    }

    /** With {@code merge}, the rows stand once, under {@code all}, if all ranks have the same. */
    private <T> void print(
            Listing listing, Function<JobControl, Answers<List<T>>> ask, Function<T, List<Object>> cells, boolean merge)
            throws IOException {
        BiConsumer<Object, List<T>> add = (who, rows) -> rows.forEach(row -> listing.add(
                Stream.concat(Stream.of(who), cells.apply(row).stream()).toArray()));
        List<Answers<List<T>>> all = new ArrayList<>();
        for (CtlTarget target : targets) {
            Answers<List<T>> answers = ask.apply(target.control());
            all.add(answers);
            if (merge
                    && answers.byRank().size() > 1
                    && answers.failures().isEmpty()
                    && Set.copyOf(answers.byRank().values()).size() == 1) {
                add.accept("all", answers.byRank().firstEntry().getValue());
            } else {
                answers.byRank().forEach((rank, rows) -> add.accept(target.who(rank), rows));
            }
        }
        listing.print(json);
        for (Answers<List<T>> answers : all) {
            answers.orThrow();
        }
    }
}
