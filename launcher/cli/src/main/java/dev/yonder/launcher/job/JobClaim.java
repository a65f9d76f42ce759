package dev.yonder.launcher.job;

import dev.yonder.control.discovery.RankRecord;
import dev.yonder.launcher.embed.Scratch;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;

/**
 * A launcher's reservation of a job's name, from before the ranks have records. It is a file in the job's scratch folder: the
 * name, and then each rank's process number, a line each.
 */
record JobClaim(List<Long> pids) {
    private static final String FILE = "claim";

    /** Writes first and looks second, so that two launchers never both get a name. */
    static void take(Path scratch, String name) throws IOException {
        Files.writeString(scratch.resolve(FILE), name + "\n");
        if (of(name).size() > 1
                || RankRecord.running().stream().anyMatch(rank -> rank.job().equals(name))) {
            throw new IllegalArgumentException("a job named '" + name + "' is running already; choose another name");
        }
    }

    static void addRank(Path scratch, long pid) throws IOException {
        Files.writeString(scratch.resolve(FILE), pid + "\n", StandardOpenOption.APPEND);
    }

    static List<JobClaim> of(String name) throws IOException {
        List<JobClaim> claims = new ArrayList<>();
        for (Path folder : Scratch.prune()) {
            try {
                List<String> lines = Files.readAllLines(folder.resolve(FILE));
                if (!lines.isEmpty() && lines.getFirst().equals(name)) {
                    claims.add(new JobClaim(
                            lines.stream().skip(1).map(Long::valueOf).toList()));
                }
            } catch (NoSuchFileException _) {
                // Not a launcher's folder.
            }
        }
        return claims;
    }

    /** Says whether a rank is still to be started, or runs and has no record. */
    boolean expectsMoreThan(List<RankRecord> records) {
        return pids.isEmpty()
                || pids.stream()
                        .filter(pid -> records.stream()
                                .noneMatch(rank -> rank.process().pid() == pid))
                        .anyMatch(pid -> ProcessHandle.of(pid).isPresent());
    }
}
