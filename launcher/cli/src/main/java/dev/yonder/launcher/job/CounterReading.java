package dev.yonder.launcher.job;

import dev.yonder.control.discovery.RankRecord;
import dev.yonder.control.process.ProcessId;
import dev.yonder.counters.CounterFile;
import dev.yonder.counters.Snapshot;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.IntToLongFunction;
import java.util.function.Predicate;

/**
 * The counters of a job's ranks, or of one worker, at one time. A process on this machine is read from its file, and so need not run.
 * Any other is asked.
 *
 * @param snapshots by rank, or by the worker's id
 * @param stopped those whose process is stopped
 * @param absent why the others have no snapshot
 */
public record CounterReading(
        SortedMap<Long, Snapshot> snapshots, SortedSet<Long> stopped, SortedMap<Long, String> absent, long timeNs) {
    private CounterReading() {
        this(new TreeMap<>(), new TreeSet<>(), new TreeMap<>(), System.nanoTime());
    }

    public static CounterReading of(JobControl job) throws IOException {
        CounterReading reading = new CounterReading();
        List<RankRecord> running = RankRecord.running();
        List<Integer> toAsk = new ArrayList<>();
        for (RankRecord rank : job.ranks()) {
            if (!reading.readFile(
                    rank.rank(), running, record -> record.job().equals(rank.job()) && record.rank() == rank.rank())) {
                toAsk.add(rank.rank());
            }
        }
        reading.ask(job.only(toAsk), rank -> rank);
        return reading;
    }

    public static CounterReading of(JobWorker worker) throws IOException {
        CounterReading reading = new CounterReading();
        if (!reading.readFile(
                worker.id(), RankRecord.running(), record -> record.job().equals(worker.job()))) {
            reading.ask(worker.control(), _ -> worker.id());
        }
        return reading;
    }

    /** Returns false if there is no such record, or its file cannot be read, as that of a process with capabilities cannot. */
    private boolean readFile(long key, List<RankRecord> running, Predicate<RankRecord> wanted) {
        Optional<RankRecord> record = running.stream().filter(wanted).findAny();
        try {
            if (record.isPresent()) {
                ProcessId process = record.get().process();
                snapshots.put(
                        key,
                        CounterFile.read(Path.of(
                                "/proc/" + process.pid() + "/fd/" + record.get().counters())));
                if (process.isStopped()) {
                    stopped.add(key);
                }
            }
            return record.isPresent();
        } catch (IOException _) {
            return false;
        }
    }

    private void ask(JobControl control, IntToLongFunction keyOfRank) {
        JobControl.Answers<Snapshot> answers = control.query(List.of(Snapshot.COMMAND), Snapshot::decode);
        answers.byRank().forEach((rank, snapshot) -> snapshots.put(keyOfRank.applyAsLong(rank), snapshot));
        answers.failures().forEach((rank, reason) -> absent.put(keyOfRank.applyAsLong(rank), reason));
    }
}
