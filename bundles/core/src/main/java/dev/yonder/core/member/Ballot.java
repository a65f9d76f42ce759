package dev.yonder.core.member;

import java.net.ProtocolException;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * What one rank knows in a vote, as serials with their causes. As text it is the three lists with semicolons between them,
 * and a list is {@code SERIAL:CAUSE} with commas. Immutable.
 *
 * @param cutOff the ranks that it has cut off
 * @param votedOut those of them that a quorum has cut off
 * @param ended the ranks that have certainly ended
 */
public record Ballot(
        Map<Integer, FailureCause> cutOff, Map<Integer, FailureCause> votedOut, Map<Integer, FailureCause> ended) {
    public static final Ballot EMPTY = new Ballot(Map.of(), Map.of(), Map.of());

    public String encode() {
        return encode(cutOff) + ";" + encode(votedOut) + ";" + encode(ended);
    }

    private static String encode(Map<Integer, FailureCause> causes) {
        return causes.entrySet().stream()
                .map(entry -> entry.getKey() + ":" + entry.getValue().code)
                .collect(Collectors.joining(","));
    }

    public static Ballot decode(String text) throws ProtocolException {
        String[] lists = text.split(";", 3);
        try {
            return new Ballot(decodeList(lists[0]), decodeList(lists[1]), decodeList(lists[2]));
        } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
            throw new ProtocolException("a ballot that cannot be read: " + e.getMessage());
        }
    }

    private static SortedMap<Integer, FailureCause> decodeList(String list) {
        SortedMap<Integer, FailureCause> causes = new TreeMap<>();
        for (String entry : list.isEmpty() ? new String[0] : list.split(",", -1)) {
            String[] fields = entry.split(":", 2);
            causes.put(Integer.parseInt(fields[0]), FailureCause.of(Integer.parseInt(fields[1])));
        }
        return causes;
    }

    /** Says whether every serial is one of a job of this size. */
    public boolean fits(int size) {
        return fits(cutOff, size) && fits(votedOut, size) && fits(ended, size);
    }

    private static boolean fits(Map<Integer, FailureCause> causes, int size) {
        return causes.keySet().stream().allMatch(serial -> serial >= 0 && serial < size);
    }
}
