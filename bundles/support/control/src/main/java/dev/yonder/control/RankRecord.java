package dev.yonder.control;

import java.io.IOException;
import java.io.Reader;
import java.io.StringWriter;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Properties;

/** How the command line finds a running rank: a private file in the {@link RuntimeDirectory}. */
public record RankRecord(String job, int rank, int size, ProcessId process, InetSocketAddress control, JobKey key) {
    /** The control request that a rank answers with a {@link #member} for each rank that has not failed. */
    public static final String MEMBERS = "members";

    private static final String SUFFIX = ".rank";

    /** Describes one rank to the command line on another host. */
    public static String member(int rank, ProcessId process, InetSocketAddress control) {
        return rank + " " + process + " " + control.getAddress().getHostAddress() + " " + control.getPort();
    }

    /** Asks this rank for the records of its job's live ranks, wherever they run. */
    public List<RankRecord> askForMembers(Duration timeout) throws IOException {
        try (ControlChannel channel = ControlChannel.connect(control, key, timeout)) {
            return channel.ask(List.of(MEMBERS)).stream()
                    .map(member -> member.split(" ", -1))
                    .map(fields -> new RankRecord(
                            job,
                            Integer.parseInt(fields[0]),
                            size,
                            ProcessId.parse(fields[1]),
                            new InetSocketAddress(InetAddress.ofLiteral(fields[2]), Integer.parseInt(fields[3])),
                            key))
                    .toList();
        }
    }

    /** Writes the record, and returns the file to delete when the rank leaves. */
    public Path publish() throws IOException {
        Path file = RuntimeDirectory.get().resolve(process + "-" + control.getPort() + SUFFIX);
        Properties fields = new Properties();
        fields.putAll(Map.of(
                "job",
                job,
                "rank",
                Integer.toString(rank),
                "size",
                Integer.toString(size),
                "process",
                process.toString(),
                "host",
                control.getAddress().getHostAddress(),
                "port",
                Integer.toString(control.getPort()),
                "key",
                key.text()));
        StringWriter text = new StringWriter();
        fields.store(text, null);
        RuntimeDirectory.writePrivate(file, text.toString());
        return file;
    }

    /** Returns the records of this user's running ranks by job and rank, and deletes those of ranks that have ended. */
    public static List<RankRecord> running() throws IOException {
        String space = ProcessId.current().space();
        List<RankRecord> records = new ArrayList<>();
        try (var files = Files.newDirectoryStream(RuntimeDirectory.get(), "*" + SUFFIX)) {
            for (Path file : files) {
                try {
                    RankRecord record = read(file);
                    if (!record.process.space().equals(space)) {
                        continue;
                    }
                    if (record.process.isRunning()) {
                        records.add(record);
                    } else {
                        Files.deleteIfExists(file);
                    }
                } catch (NoSuchFileException | IllegalArgumentException _) {
                    // The rank has just left, or the file is not a record.
                }
            }
        }
        records.sort(Comparator.comparing(RankRecord::job).thenComparingInt(RankRecord::rank));
        return records;
    }

    private static RankRecord read(Path file) throws IOException {
        Properties fields = new Properties();
        try (Reader in = Files.newBufferedReader(file)) {
            fields.load(in);
        }
        return new RankRecord(
                fields.getProperty("job", ""),
                Integer.parseInt(fields.getProperty("rank", "")),
                Integer.parseInt(fields.getProperty("size", "")),
                ProcessId.parse(fields.getProperty("process", "")),
                new InetSocketAddress(
                        InetAddress.ofLiteral(fields.getProperty("host", "")),
                        Integer.parseInt(fields.getProperty("port", ""))),
                JobKey.ofText(fields.getProperty("key", "")));
    }
}
