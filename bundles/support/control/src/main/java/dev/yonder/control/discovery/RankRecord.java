package dev.yonder.control.discovery;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.control.ControlChannel;
import dev.yonder.control.JobKey;
import dev.yonder.control.process.ProcessId;
import dev.yonder.control.process.RuntimeDirectory;
import dev.yonder.settings.Encryption;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * How the command line finds a running rank: a private file in the {@link RuntimeDirectory}.
 *
 * @param counters the descriptor of the rank's counters in its process, or -1 if another rank has described it
 */
public record RankRecord(
        String job, int rank, int size, ProcessId process, InetSocketAddress control, JobKey key, int counters) {
    /** The control request that a rank answers with a {@link #member} for each rank that has not failed. */
    public static final String MEMBERS = "members";

    private static final String SUFFIX = ".rank";

    /** Describes one rank to the command line on another host. */
    public static String member(int rank, ProcessId process, InetSocketAddress control) {
        return rank + " " + process + " " + control.getAddress().getHostAddress() + " " + control.getPort();
    }

    /** Asks this rank for the records of its job's live ranks, wherever they run. */
    public List<RankRecord> askForMembers(Duration timeout) throws IOException {
        try (ControlChannel channel = ControlChannel.connect(control, key, Encryption.REMOTE, timeout)) {
            return channel.ask(List.of(MEMBERS)).stream()
                    .map(member -> of(job, member, size, key, -1))
                    .toList();
        }
    }

    /** Writes the record, and returns the file to delete when the rank leaves. */
    public Path publish() throws IOException {
        Path file = RuntimeDirectory.get().resolve(process + "-" + control.getPort() + SUFFIX);
        String text = String.join(
                "\n", URLEncoder.encode(job, UTF_8), member(rank, process, control), size + " " + counters, key.text());
        RuntimeDirectory.writePrivate(file, text.getBytes(UTF_8));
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
        String[] lines = split(Files.readString(file), "\n", 4);
        String[] numbers = split(lines[2], " ", 2);
        return of(
                URLDecoder.decode(lines[0], UTF_8),
                lines[1],
                Integer.parseInt(numbers[0]),
                JobKey.ofText(lines[3]),
                Integer.parseInt(numbers[1]));
    }

    private static RankRecord of(String job, String member, int size, JobKey key, int counters) {
        String[] fields = split(member, " ", 4);
        return new RankRecord(
                job,
                Integer.parseInt(fields[0]),
                size,
                ProcessId.parse(fields[1]),
                new InetSocketAddress(InetAddress.ofLiteral(fields[2]), Integer.parseInt(fields[3])),
                key,
                counters);
    }

    private static String[] split(String text, String separator, int count) {
        String[] parts = text.split(separator, count);
        if (parts.length != count) {
            throw new IllegalArgumentException("a rank's record has " + parts.length + " parts, not " + count);
        }
        return parts;
    }
}
