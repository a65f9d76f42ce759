package dev.yonder.core.collective;

import java.time.Duration;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What a newcomer is told of the job that it has joined. It crosses a control port as words: the five single fields, and then the lists.
 *
 * @param timeout for how long the job's members may be silent
 * @param firstSize how many ranks the job started with
 * @param worldId the id of the new world's context
 * @param checkId the id of the context in which the new world's members find each other
 * @param world the serial of each rank
 * @param bequest for {@link FailureDetector#inherit}
 * @param table each member that has ever joined, by serial, as its rank, a space and its contact
 */
public record Welcome(
        Duration timeout,
        int firstSize,
        long worldId,
        long checkId,
        List<Integer> world,
        List<String> bequest,
        List<String> table) {
    public List<String> encode() {
        String serials = world.stream().map(String::valueOf).collect(Collectors.joining(","));
        return Stream.of(
                        List.of(timeout.toString(), "" + firstSize, "" + worldId, "" + checkId, serials),
                        bequest,
                        table)
                .flatMap(List::stream)
                .toList();
    }

    public static Welcome decode(List<String> words) {
        return new Welcome(
                Duration.parse(words.get(0)),
                Integer.parseInt(words.get(1)),
                Long.parseLong(words.get(2)),
                Long.parseLong(words.get(3)),
                Stream.of(words.get(4).split(",", -1)).map(Integer::valueOf).toList(),
                words.subList(5, 7),
                words.subList(7, words.size()));
    }
}
