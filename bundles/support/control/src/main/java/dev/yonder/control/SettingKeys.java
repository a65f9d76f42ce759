package dev.yonder.control;

import java.util.List;

/**
 * The keys that Yonder and its shipped backends read, for refusing a mistyped one and for completion. Any other key is
 * taken to belong to somebody's backend or plugin.
 */
public final class SettingKeys {
    public static final List<String> ALL = List.of(
            Settings.CORE_DIRECT,
            Settings.CORE_GRACE,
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
            Settings.JOB_RANK,
            Settings.JOB_ROOT,
            Settings.JOB_SIZE,
            "log.level",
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
            "transport.verbs.port",
            "transport.verbs.serviceLevel",
            "transport.verbs.trafficClass");

    private SettingKeys() {}

    /**
     * Throws {@link IllegalArgumentException} for an unknown key that is in one of Yonder's groups, is a slip or two from
     * a known key, or is one with a prefix too few or too many.
     */
    static void check(String key) {
        if (ALL.contains(key)) {
            return;
        }
        String group = groupOf(key);
        List<String> siblings =
                ALL.stream().filter(known -> groupOf(known).equals(group)).toList();
        if (!siblings.isEmpty()
                || ALL.stream().anyMatch(known -> known.endsWith("." + key) || key.equals("yonder." + known))
                || Spelling.nearest(key, ALL, key.length() < 12 ? 1 : 2).isPresent()) {
            throw new IllegalArgumentException("there is no setting '" + key + "'" + Spelling.hint(key, ALL)
                    + (siblings.isEmpty()
                            ? "; a key of your own needs a prefix of its own"
                            : "; there are " + String.join(", ", siblings)));
        }
    }

    static boolean isTime(String key) {
        return ALL.contains(key) && (key.endsWith(".timeout") || key.endsWith("Timeout"));
    }

    private static String groupOf(String key) {
        return key.substring(0, key.lastIndexOf('.') + 1);
    }
}
