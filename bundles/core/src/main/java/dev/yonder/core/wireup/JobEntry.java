package dev.yonder.core.wireup;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.settings.Settings;
import java.time.Duration;
import java.util.Base64;

/**
 * What a rank sends to all others when they join: its fields with spaces between them, and the problems in Base64.
 *
 * @param rules the settings in which ranks must not differ
 * @param timeout its {@code core.timeout}
 * @param problems why the rank has no transport and will get none; empty for any other rank
 */
public record JobEntry(String contact, String rules, Duration timeout, String problems) {
    public JobEntry(String contact, Settings settings, String problems) {
        this(contact, rulesOf(settings), settings.timeout(), problems);
    }

    static String rulesOf(Settings settings) {
        return "%s=%s,%s=%s"
                .formatted(
                        Settings.CORE_ON_SILENCE,
                        Settings.textOf(settings.onSilence()),
                        Settings.JOB_QUORUM,
                        Settings.textOf(settings.quorum()));
    }

    public String encode() {
        return String.join(
                " ",
                contact,
                rules,
                Long.toString(timeout.toMillis()),
                Base64.getEncoder().encodeToString(problems.getBytes(UTF_8)));
    }

    public static JobEntry decode(String text) {
        String[] fields = text.split(" ", 4);
        return new JobEntry(
                fields[0],
                fields[1],
                Duration.ofMillis(Long.parseLong(fields[2])),
                new String(Base64.getDecoder().decode(fields[3]), UTF_8));
    }
}
