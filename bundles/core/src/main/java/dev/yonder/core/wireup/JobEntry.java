package dev.yonder.core.wireup;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Base64;

/**
 * What a rank sends to all others when they join: its contact, and then any problems after a space, in Base64.
 *
 * @param problems why the rank has no transport and will get none; empty for any other rank
 */
public record JobEntry(String contact, String problems) {
    public String encode() {
        return problems.isEmpty()
                ? contact
                : contact + " " + Base64.getEncoder().encodeToString(problems.getBytes(UTF_8));
    }

    public static JobEntry decode(String text) {
        String[] fields = text.split(" ", 2);
        return new JobEntry(
                fields[0],
                fields.length == 1 ? "" : new String(Base64.getDecoder().decode(fields[1]), UTF_8));
    }
}
