package dev.yonder.benchmarks.compare;

import dev.yonder.benchmarks.storage.ReadResult;
import dev.yonder.benchmarks.storage.StorageBench;
import java.io.IOException;
import java.nio.file.Path;

/** The figures of {@code bench storage}, with their verdicts. */
final class StoragePart {
    private static final int ROUNDS = 3;

    private StoragePart() {}

    static Table run(Path folder, Choices choices) throws IOException, InterruptedException {
        Table table = new Table("storage", "Reads a second at depth 64");
        for (ReadResult row :
                StorageBench.measure(folder, choices.rounds((int) Math.ceil(ROUNDS * choices.scale)), choices.quick)) {
            boolean compared = !Double.isNaN(row.ratio());
            table.newRow()
                    .put("case", "Case", row.name())
                    .put("backend", "Backend", row.backend())
                    .put("readsPerSecond", "Yonder", Cell.number(row.rate()))
                    .put("fioEngine", "fio engine", row.engine())
                    .put("fioReadsPerSecond", "fio", compared ? Cell.number(row.fioRate()) : Cell.NONE)
                    .put("ratio", "Ratio", compared ? Cell.loss(row.ratio(), row.ratio() < 1) : Cell.NONE)
                    .put("target", "At least", Cell.exact(row.target()))
                    .put("met", "Result", compared ? Cell.verdict(row.ratio() >= row.target()) : Cell.NONE)
                    .put("allocatedBytesPerRead", "Bytes allocated a read", Cell.number(row.allocated()));
            if (!compared) {
                table.addFootnote("fio's " + row.engine() + " engine gave no figure for " + row.name() + ".");
            }
        }
        return table;
    }
}
