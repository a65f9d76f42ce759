package dev.yonder.settings;

import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;

/**
 * The keys that Yonder and its shipped backends read, for refusing a mistyped one and for completion. Any other key is
 * taken to belong to somebody's backend or plugin.
 */
public final class SettingKeys {
    public static final List<String> ALL = List.of(
            Settings.CORE_DIRECT,
            Settings.CORE_ENCRYPT,
            Settings.CORE_GRACE,
            Settings.CORE_ON_SILENCE,
            Settings.CORE_PORTS,
            Settings.CORE_SOCKET_DIR,
            Settings.CORE_STOP_GRACE,
            Settings.CORE_CYCLE_TIMEOUT,
            Settings.CORE_TIMEOUT,
            "deploy.dir",
            "dpu.upmem.library",
            Settings.JOB_BOOTSTRAP,
            Settings.JOB_INTERFACE,
            Settings.JOB_JOIN_TIMEOUT,
            Settings.JOB_KEY_FILE,
            Settings.JOB_LAUNCHED,
            Settings.JOB_LEAVE_ON_CLOSE,
            Settings.JOB_NAME,
            Settings.JOB_QUORUM,
            Settings.JOB_RANK,
            Settings.JOB_ROOT,
            Settings.JOB_SIZE,
            Settings.JOB_WORKER,
            "log.level",
            Settings.METRICS_LISTEN,
            "offload.keyFile",
            "offload.service",
            "offload.timeout",
            "pmix.library",
            "storage.backend",
            "storage.hipfile.library",
            "storage.hipfile.openTimeout",
            "transport.only",
            "transport.verbs.ackTimeout",
            "transport.verbs.device",
            "transport.verbs.gid",
            "transport.verbs.partition",
            "transport.verbs.port",
            "transport.verbs.serviceLevel",
            "transport.verbs.trafficClass");

    /** The groups of Yonder's own that have no setting, so that a key in one would have no effect. */
    private static final List<String> EMPTY_GROUPS =
            List.of("dpu.", "dpu.soft.", "storage.threads.", "storage.uring.", "transport.shm.", "transport.tcp.");

    private static final Pattern WORD_BREAK = Pattern.compile("[^\\p{Alnum}]+|(?<=[a-z])(?=[A-Z])");

    private SettingKeys() {}

    /** Throws {@link IllegalArgumentException} for an unknown key that looks like one of Yonder's. */
    static void check(String key) {
        if (ALL.contains(key)) {
            return;
        }
        List<String> words = wordsOf(key);
        boolean prefixed = words.size() > 1 && words.getFirst().equals("yonder");
        String bare = String.join(".", prefixed ? words.subList(1, words.size()) : words);
        List<String> meant = ALL.stream().filter(known -> isFormOf(bare, known)).toList();
        List<String> siblings = ALL.stream()
                .filter(known ->
                        groupOf(known).equals(groupOf(key)) || groupOf(known).equals(bare + "."))
                .toList();
        if (!prefixed
                && meant.isEmpty()
                && siblings.isEmpty()
                && !EMPTY_GROUPS.contains(groupOf(key))
                && Spelling.nearest(key, ALL, key.length() < 12 ? 1 : 2).isEmpty()) {
            return;
        }
        String advice = key.startsWith("YONDER_")
                ? "; an environment variable's name is no key"
                : "; a key of your own needs a prefix of its own";
        throw new IllegalArgumentException("there is no setting '" + key + "'"
                + (meant.isEmpty() ? Spelling.hint(bare, ALL) : Spelling.hintOf(meant))
                + (siblings.isEmpty() ? advice : "; there are " + String.join(", ", siblings)));
    }

    /** Splits a key that is spelt as a variable, a JVM option or in camel case too. The words are in lower case. */
    private static List<String> wordsOf(String key) {
        return WORD_BREAK
                .splitAsStream(key.startsWith("-D") ? key.substring(2) : key)
                .filter(word -> !word.isEmpty())
                .map(word -> word.toLowerCase(Locale.ROOT))
                .toList();
    }

    /** Says whether words with dots spell a known key, its end without a prefix, or the key with more after it. */
    private static boolean isFormOf(String words, String known) {
        String letters = words.replace(".", "");
        String lower = known.toLowerCase(Locale.ROOT);
        for (String end = lower; !end.isEmpty(); end = end.replaceFirst("^[^.]*\\.?", "")) {
            if (end.replace(".", "").equals(letters)) {
                return true;
            }
        }
        return words.startsWith(String.join(".", wordsOf(known)) + ".");
    }

    static boolean isTime(String key) {
        return ALL.contains(key) && (key.endsWith(".timeout") || key.endsWith("Timeout"));
    }

    private static String groupOf(String key) {
        return key.substring(0, key.lastIndexOf('.') + 1);
    }
}
