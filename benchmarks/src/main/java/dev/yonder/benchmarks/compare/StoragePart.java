package dev.yonder.benchmarks.compare;

import dev.yonder.benchmarks.storage.StorageBench;
import java.io.IOException;
import java.nio.file.Path;

/** The figures of {@code bench storage}, with their verdicts. */
final class StoragePart {
    private static final int ROUNDS = 3;

    private StoragePart() {}

    static Table run(Path folder, Choices choices) throws IOException, InterruptedException {
        Table table = new Table(
                "storage",
                "Reads a second at depth 64",
                "case=Case",
                "backend=Backend",
                "readsPerSecond=Yonder",
                "fioEngine=fio engine",
                "fioReadsPerSecond=fio",
                "ratio=Ratio",
                "target=At least",
                "met=Result",
                "allocatedBytesPerRead=Bytes allocated a read");
        for (StorageBench.Row row :
                StorageBench.measure(folder, choices.rounds((int) Math.ceil(ROUNDS * choices.scale)), choices.quick)) {
            boolean compared = !Double.isNaN(row.ratio());
            table.add(
                    row.name(),
                    row.backend(),
                    Cell.number(row.rate()),
                    row.engine(),
                    compared ? Cell.number(row.fioRate()) : Cell.NONE,
                    compared ? Cell.loss(row.ratio(), row.ratio() < 1) : Cell.NONE,
                    Cell.exact(row.target()),
                    compared ? Cell.verdict(row.ratio() >= row.target()) : Cell.NONE,
                    Cell.number(row.allocated()));
            if (!compared) {
                table.note("fio's " + row.engine() + " engine gave no figure for " + row.name() + ".");
            }
        }
        return table;
    }
}
