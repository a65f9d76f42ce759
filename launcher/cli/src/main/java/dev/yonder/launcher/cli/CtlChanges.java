package dev.yonder.launcher.cli;

import dev.yonder.control.management.CtlRequest;
import dev.yonder.control.management.CtlRequest.Action;
import dev.yonder.launcher.job.JobControl.BundleState;
import dev.yonder.launcher.job.Usage;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * The changes of {@code ctl}. Ranks change side by side. Workers change one at a time, until one refuses.
 *
 * @param reportsEach whether to print a line for each worker that has changed
 */
record CtlChanges(List<CtlTarget> targets, boolean reportsEach) {
    /** The last update of a backend on one rank of a target. */
    private record Update(CtlTarget target, int rank, long timeMs, String digest) {}

    void apply(Action action, List<String> operands) throws IOException {
        if (action != Action.INSTALL) {
            checkSameBundle(operands.getFirst());
        }
        for (int at = 0; at < targets.size(); at++) {
            CtlTarget target = targets.get(at);
            try {
                target.control()
                        .change(action, operands)
                        .forEach((rank, warnings) -> warnings.forEach(warning -> System.err.println(
                                "yonder: warning: " + target.subject() + " " + target.who(rank) + ": " + warning)));
            } catch (IOException e) {
                throw targets.size() == 1
                        ? e
                        : new IOException(
                                e.getMessage() + "; changed before it: " + ids(0, at) + ", and not tried: "
                                        + ids(at + 1, targets.size()),
                                e);
            }
            if (reportsEach) {
                System.out.println("worker " + target.worker() + ": done");
            }
        }
    }

    private String ids(int from, int to) {
        return from == to
                ? "none"
                : targets.subList(from, to).stream()
                        .map(target -> "worker " + target.worker())
                        .collect(Collectors.joining(", "));
    }

    /** Each process numbers its bundles itself, so one id may mean another backend in each. */
    private void checkSameBundle(String name) throws IOException {
        if (!name.matches("\\d+")
                || (targets.size() == 1 && targets.getFirst().control().ranks().size() == 1)) {
            return;
        }
        SortedSet<String> meant = new TreeSet<>();
        for (CtlTarget target : targets) {
            for (List<BundleState> bundles :
                    target.control().bundles().orThrow().values()) {
                meant.add(bundles.stream()
                        .filter(bundle -> name.equals("" + bundle.id()))
                        .map(bundle -> bundle.name() + " " + bundle.version())
                        .findAny()
                        .orElse("nothing"));
            }
        }
        Usage.require(
                meant.size() == 1,
                "the id %s is not the same bundle everywhere, but %s; choose one with --%s",
                name,
                String.join(" and ", meant),
                targets.getFirst().subject());
    }

    /** Takes back the newest update of a backend. Those that it did not reach are left alone. */
    void rollBack(Action action, String name) throws IOException {
        checkSameBundle(name);
        List<Update> updates = new ArrayList<>();
        for (CtlTarget target : targets) {
            target.control()
                    .query(new CtlRequest(Action.LAST_UPDATE, List.of(name)).encode(), Function.identity())
                    .orThrow()
                    .forEach((rank, words) -> {
                        if (!words.isEmpty()) {
                            updates.add(new Update(target, rank, Long.parseLong(words.getFirst()), words.getLast()));
                        }
                    });
        }
        Update newest = updates.stream()
                .max(Comparator.comparingLong(Update::timeMs))
                .orElseThrow(() -> new IOException(name + " has no update to roll back"));
        List<CtlTarget> reached = new ArrayList<>();
        for (CtlTarget target : targets) {
            List<Integer> ranks = updates.stream()
                    .filter(update -> update.target.equals(target) && update.digest.equals(newest.digest))
                    .map(Update::rank)
                    .toList();
            if (!ranks.isEmpty()) {
                reached.add(new CtlTarget(target.control().only(ranks), target.worker()));
            }
        }
        new CtlChanges(reached, reportsEach).apply(action, List.of(name));
    }
}
