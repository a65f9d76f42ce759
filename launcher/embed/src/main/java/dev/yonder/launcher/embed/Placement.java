package dev.yonder.launcher.embed;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.control.discovery.RankRecord;
import dev.yonder.control.process.ProcessId;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The environment variables that give this process a place in a job. A process that a rank starts inherits the rank's,
 * and those do not count. A launched rank marks its own as taken; a rank under plain {@code java} cannot change its
 * environment, so it is looked for among the ancestors.
 */
public final class Placement {
    /** The variable that lists the taken places for a launched rank's descendants. */
    public static final String TAKEN_VARIABLE = "YONDER_TAKEN";

    /** The system property that a launched rank reads instead, and that no child inherits. */
    public static final String TAKEN_PROPERTY = "dev.yonder.taken";

    /** Variables that are given together. A group that differs in any of them from what is taken has been given anew. */
    private static final List<List<String>> GROUPS = List.of(
            List.of("YONDER_RANK", "YONDER_SIZE", "YONDER_ROOT", "YONDER_KEY_FILE"),
            List.of("YONDER_JOB"),
            List.of("PMIX_NAMESPACE", "PMIX_RANK"),
            List.of("SLURM_STEP_NUM_TASKS", "SLURM_STEP_ID", "PMI_SIZE", "PMI_RANK", "OMPI_COMM_WORLD_SIZE"));

    // Empty files in a member's scratch folder, which say whether it took its place from the environment.
    private static final String JOINED_MARKER = "joined";
    private static final String STANDALONE_MARKER = "standalone";

    private Placement() {}

    /** Records, for this process's descendants, whether a member uses the environment's place. */
    static void mark(Path scratch, boolean standalone) throws IOException {
        Files.createFile(scratch.resolve(standalone ? STANDALONE_MARKER : JOINED_MARKER));
    }

    /** Returns this process's environment without the places that another process holds. */
    public static Map<String, String> environment() {
        Set<String> taken = Set.copyOf(List.of(takenByOthers().split(" ", -1)));
        Map<String, String> own = new HashMap<>(System.getenv());
        for (List<String> group : GROUPS) {
            if (taken.contains(describe(group, own))) {
                own.keySet().removeAll(group);
            }
        }
        return own;
    }

    /** Returns the value of {@link #TAKEN_VARIABLE} for a rank that has this environment. */
    public static String takenBy(Map<String, String> environment) {
        StringJoiner places = new StringJoiner(" ");
        for (List<String> group : GROUPS) {
            String place = describe(group, environment);
            if (!place.isEmpty()) {
                places.add(place);
            }
        }
        return places.toString();
    }

    /** Returns the value of {@link #TAKEN_PROPERTY} for the rank that replaces this process. */
    public static String takenByOthers() {
        String given = System.getProperty(TAKEN_PROPERTY);
        if (given != null) {
            return given;
        }
        String marked = System.getenv().getOrDefault(TAKEN_VARIABLE, "");
        return takenBy(System.getenv()).isEmpty() ? marked : (marked + " " + takenByAncestor()).strip();
    }

    private static String describe(List<String> group, Map<String, String> environment) {
        StringJoiner place = new StringJoiner("&");
        for (String name : group) {
            String value = environment.get(name);
            if (value != null) {
                place.add(name + "=" + URLEncoder.encode(value, UTF_8));
            }
        }
        return place.toString();
    }

    private static String takenByAncestor() {
        try {
            Set<Long> ranks = new HashSet<>();
            for (RankRecord rank : RankRecord.running()) {
                if (!hasOnlyStandaloneMembers(rank.process())) {
                    ranks.add(rank.process().pid());
                }
            }
            Optional<ProcessHandle> ancestor = ProcessHandle.current().parent();
            while (ancestor.isPresent() && !ranks.contains(ancestor.get().pid())) {
                ancestor = ancestor.get().parent();
            }
            return ancestor.isPresent() ? takenBy(environmentOf(ancestor.get())) : "";
        } catch (IOException _) {
            // The ancestor has just ended, or the runtime folder is unusable, which joining reports.
            return "";
        }
    }

    /** A rank in an OSGi container has neither marker. */
    private static boolean hasOnlyStandaloneMembers(ProcessId process) throws IOException {
        List<Path> entries = Scratch.entriesOf(process);
        return entries.stream().anyMatch(folder -> Files.exists(folder.resolve(STANDALONE_MARKER)))
                && entries.stream().noneMatch(folder -> Files.exists(folder.resolve(JOINED_MARKER)));
    }

    private static Map<String, String> environmentOf(ProcessHandle process) throws IOException {
        byte[] bytes = Files.readAllBytes(Path.of("/proc/" + process.pid() + "/environ"));
        return Stream.of(new String(bytes, Charset.forName(System.getProperty("native.encoding"))).split("\0", -1))
                .map(entry -> entry.split("=", 2))
                .filter(entry -> entry.length == 2)
                .collect(Collectors.toMap(entry -> entry[0], entry -> entry[1], (first, _) -> first));
    }
}
