package dev.yonder.launcher.embed;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.yonder.control.JobKey;
import dev.yonder.settings.HostPort;
import dev.yonder.settings.SettingKeys;
import dev.yonder.settings.Settings;
import dev.yonder.spi.Units;
import java.io.IOException;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/** Compares the settings of a later join with those in effect in the running member. */
final class JoinConflicts {
    static final String ADVICE = "; Yonder.builder().start() makes a separate member";

    /** The settings that say which job to join. */
    private static final Set<String> PLACE = Set.of(Settings.JOB_RANK, Settings.JOB_SIZE, Settings.JOB_ROOT);

    private final LaunchSettings running;
    private final Map<String, String> inEffect = new HashMap<>();

    /** Takes the rank and size that the member joined with, which PMIx may have chosen. */
    JoinConflicts(LaunchSettings running, int rank, int size) {
        this.running = running;
        Settings core = running.core();
        inEffect.put(Settings.CORE_DIRECT, Boolean.toString(core.direct()));
        inEffect.put(Settings.CORE_ENCRYPT, Settings.textOf(core.encryption()));
        inEffect.put(Settings.CORE_ON_SILENCE, Settings.textOf(core.onSilence()));
        inEffect.put(Settings.JOB_QUORUM, Settings.textOf(core.quorum()));
        inEffect.put(Settings.CORE_GRACE, core.grace().toMillis() + "ms");
        inEffect.put(Settings.CORE_STOP_GRACE, core.stopGrace().toMillis() + "ms");
        inEffect.put(Settings.CORE_TIMEOUT, core.timeout().toMillis() + "ms");
        inEffect.put(Settings.CORE_CYCLE_TIMEOUT, core.cycleTimeout().toMillis() + "ms");
        inEffect.put(Settings.JOB_JOIN_TIMEOUT, core.joinTimeout().toMillis() + "ms");
        inEffect.put(Settings.JOB_LAUNCHED, Boolean.toString(core.launched()));
        inEffect.put(Settings.JOB_NAME, core.jobName());
        inEffect.put(Settings.JOB_INTERFACE, "");
        inEffect.put(LaunchSettings.DEPLOY_DIR, "");
        inEffect.put(LaunchSettings.LOG_LEVEL, LaunchSettings.DEFAULT_LOG_LEVEL);
        // These defaults are in bundles, whose classes are not on the class path.
        inEffect.put("offload.timeout", 2 * core.timeout().toMillis() + "ms");
        inEffect.put("storage.backend", "auto");
        inEffect.put("storage.hipfile.openTimeout", "20s");
        inEffect.put("transport.verbs.ackTimeout", "500ms");
        inEffect.putAll(running.values());
        inEffect.put(Settings.JOB_RANK, Integer.toString(rank));
        inEffect.put(Settings.JOB_SIZE, Integer.toString(size));
        inEffect.put(Settings.JOB_LEAVE_ON_CLOSE, "true");
    }

    /** Throws {@code INVALID_ARGUMENT} for the first conflict. A setting that the join does not have is no conflict. */
    void check(MemberOptions wanted) {
        Map<String, String> values = new TreeMap<>(LaunchSettings.inherited());
        // The first join has applied or overridden these. They count again only if they name another job.
        values.entrySet()
                .removeIf(entry -> !PLACE.contains(entry.getKey())
                        && entry.getValue().equals(running.inheritedAtStart().get(entry.getKey())));
        values.putAll(wanted.settings());
        String keyFile = values.remove(Settings.JOB_KEY_FILE);
        values.forEach((name, value) -> {
            String current = inEffect.get(name);
            if (current == null || !parse(name, value).equals(parse(name, current))) {
                throw MemberOptions.invalid("cannot set %s to '%s': another lease is open, and it has %s%s"
                        .formatted(name, value, current == null ? "the default" : "'" + current + "'", ADVICE));
            }
        });
        JobKey key = wanted.key();
        try {
            if (key != null ? !isRunningKey(key) : keyFile != null && !holdsRunningKey(keyFile)) {
                throw MemberOptions.invalid("cannot join with %s: another lease is open, and it has another key%s"
                        .formatted(key != null ? "this key" : Settings.JOB_KEY_FILE + " '" + keyFile + "'", ADVICE));
            }
        } catch (IOException e) {
            throw MemberOptions.invalid("cannot compare the key with that of the open lease: " + e.getMessage());
        }
    }

    /** Returns a value that is equal for all spellings of one setting, such as {@code 60s} and {@code 1m}. */
    private static Object parse(String name, String value) {
        String text = Settings.trim(value);
        try {
            return switch (name) {
                case Settings.JOB_RANK, Settings.JOB_SIZE -> Integer.valueOf(text);
                case Settings.JOB_ROOT -> HostPort.parse(name, text);
                case Settings.CORE_DIRECT,
                        Settings.CORE_ENCRYPT,
                        Settings.CORE_ON_SILENCE,
                        Settings.JOB_QUORUM,
                        Settings.JOB_LAUNCHED,
                        Settings.JOB_LEAVE_ON_CLOSE,
                        LaunchSettings.LOG_LEVEL -> text.toLowerCase(Locale.ROOT);
                case Settings.JOB_KEY_FILE, LaunchSettings.DEPLOY_DIR, "offload.keyFile" ->
                    text.isEmpty() ? text : Path.of(text).toAbsolutePath().normalize();
                default -> isTime(name) ? Units.duration(name, text) : text;
            };
        } catch (IllegalArgumentException e) {
            throw MemberOptions.invalid("cannot set %s to '%s': %s".formatted(name, text, e.getMessage()));
        }
    }

    private static boolean isTime(String name) {
        return name.equals(Settings.CORE_GRACE)
                || name.equals(Settings.CORE_STOP_GRACE)
                || (SettingKeys.ALL.contains(name)
                        && name.toLowerCase(Locale.ROOT).endsWith("timeout"));
    }

    private boolean holdsRunningKey(String file) throws IOException {
        Object path = parse(Settings.JOB_KEY_FILE, file);
        String current = inEffect.get(Settings.JOB_KEY_FILE);
        return (current != null && path.equals(parse(Settings.JOB_KEY_FILE, current)))
                || (path instanceof Path other && isRunningKey(JobKey.read(other)));
    }

    private boolean isRunningKey(JobKey key) throws IOException {
        Optional<JobKey> current = running.readKey();
        return current.isPresent()
                && MessageDigest.isEqual(
                        key.text().getBytes(US_ASCII), current.get().text().getBytes(US_ASCII));
    }
}
