package dev.yonder.control.discovery;

import dev.yonder.control.ControlChannel;
import dev.yonder.control.JobKey;
import dev.yonder.settings.Encryption;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Sends requests to a {@link Rendezvous}. Each has a connection of its own, so this is thread-safe. */
public record RootClient(InetSocketAddress root, JobKey key, Encryption encryption) {
    // The first word of each request.
    static final String JOIN = "join";
    static final String FETCH = "fetch";
    static final String ADMITTED = "admitted";

    // The first word of each answer to a join.
    static final String ALL = "all";
    static final String AGAIN = "again";
    static final String LATER = "later";
    static final String RUNNING = "running";
    static final String TAKEN = "taken";
    static final String REFUSED = "refused";

    /** The root's answer to a rank. */
    public sealed interface Answer {}

    /** The job has started, with these entries in rank order. */
    public record Started(List<String> entries) implements Answer {}

    /** Others are missing. The root has kept the caller waiting, or has too many to do so. */
    public record Waiting(boolean wasHeld) implements Answer {}

    /** The caller is a newcomer. The holder is the rank's last member, or empty. */
    public record Running(String holder) implements Answer {}

    /** The job has not started, and another member has come for the rank. */
    public record Taken(String holder) implements Answer {}

    /**
     * Brings a rank's entry. A refusal is thrown with its reason.
     *
     * @param replaced a member that has come for this rank and has ended, or empty
     */
    public Answer join(int rank, int size, String entry, String replaced, Duration timeout) throws IOException {
        List<String> answer = ask(Stream.of(JOIN, "" + rank, "" + size, entry, replaced), timeout);
        return switch (answer.getFirst()) {
            case ALL -> new Started(answer.subList(1, answer.size()));
            case AGAIN, LATER -> new Waiting(answer.getFirst().equals(AGAIN));
            case RUNNING -> new Running(answer.get(1));
            case TAKEN -> new Taken(answer.get(1));
            default -> throw new IOException(answer.getLast());
        };
    }

    /** Waits for up to a second, and returns the newcomers for these ranks, apart from unwanted members. */
    public SortedMap<Integer, String> fetch(List<Integer> ranks, Collection<String> unwanted, Duration timeout)
            throws IOException {
        String wanted = ranks.stream().map(String::valueOf).collect(Collectors.joining(","));
        List<String> members = ask(Stream.concat(Stream.of(FETCH, wanted), unwanted.stream()), timeout);
        SortedMap<Integer, String> found = new TreeMap<>();
        for (int i = 0; i < members.size(); i++) {
            if (!members.get(i).isEmpty()) {
                found.put(ranks.get(i), members.get(i));
            }
        }
        return found;
    }

    /** Tells the root the member of each rank. */
    public void admitted(List<String> members, Duration timeout) throws IOException {
        List<String> _ = ask(Stream.concat(Stream.of(ADMITTED), members.stream()), timeout);
    }

    private List<String> ask(Stream<String> request, Duration timeout) throws IOException {
        try (ControlChannel channel = ControlChannel.connect(root, key, encryption, timeout)) {
            return channel.ask(request.toList());
        }
    }
}
