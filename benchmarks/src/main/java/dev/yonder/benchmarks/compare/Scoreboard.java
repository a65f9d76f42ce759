package dev.yonder.benchmarks.compare;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Gathers the scores of a run into the table of targets. */
final class Scoreboard {
    private final List<Score> scores = new ArrayList<>();

    /** Also reports the score on standard error, since the tables come much later. */
    Score add(Score score) {
        scores.add(score);
        System.err.printf(
                "%s: %s on %s%s: %s%n",
                score.row(),
                score.name(),
                score.route(),
                score.isPlain() ? " under plain java" : "",
                score.ratioCell().text());
        return score;
    }

    Table table() {
        Table table = new Table("targets", "Yonder's time over Open MPI's, from the best case of a row to the worst");
        for (Row row : Row.values()) {
            List<Score> all =
                    scores.stream().filter(score -> score.row() == row).toList();
            if (!all.isEmpty()) {
                List<Score> shm = select(all, "shm", false);
                List<Score> tcp = select(all, "tcp", false);
                long missed = all.stream().filter(score -> !score.isMet()).count();
                table.newRow()
                        .put("row", "", row)
                        .put("case", "Case", row.title)
                        .put("shm", "shm", range(shm))
                        .put("shmTarget", "Target", target(shm))
                        .put("tcp", "TCP", range(tcp))
                        .put("tcpTarget", "Target", target(tcp))
                        .put("plainShm", "Plain java, shm", range(select(all, "shm", true)))
                        .put("plainTcp", "Plain java, TCP", range(select(all, "tcp", true)))
                        .put("missed", "Missed", new Cell(missed, missed + "/" + all.size(), missed > 0));
            }
        }
        return table;
    }

    /** Returns the scores in rising order. */
    private static List<Score> select(List<Score> scores, String transport, boolean isPlain) {
        return scores.stream()
                .filter(score -> score.route().transport().equals(transport) && score.isPlain() == isPlain)
                .sorted(Comparator.comparingDouble(Score::ratio))
                .toList();
    }

    /** JSON has the worst alone. */
    private static Cell range(List<Score> sorted) {
        if (sorted.isEmpty()) {
            return Cell.NONE;
        }
        Score worst = sorted.getLast();
        String text = Stream.of(sorted.getFirst(), worst)
                .map(score -> String.format(Locale.ROOT, "%.2f", score.ratio()))
                .distinct()
                .collect(Collectors.joining("–"));
        return new Cell(worst.ratioCell().value(), text, !worst.isMet());
    }

    private static Cell target(List<Score> scores) {
        return scores.isEmpty()
                ? Cell.NONE
                : Cell.exact(scores.getFirst().row().target(scores.getFirst().route()));
    }
}
