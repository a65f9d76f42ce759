package dev.yonder.launcher.check;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the summary that a JVM prints on standard output when it crashes. Each of its lines starts with {@code #}. */
final class CrashSummary {
    /** The lines that name the signal or error, and the frame. */
    private static final Pattern CAUSE =
            Pattern.compile("#  (SIG[A-Z]+|Internal Error|Out of Memory Error).*|# ([CVvJj] +\\S.*)");

    /** Each further thread that crashes prints this anywhere in the summary, and a line break anywhere after it. */
    private static final Pattern OTHER_THREAD = Pattern.compile("\\[thread \\d+ also had an error]");

    private final List<String> lines = new ArrayList<>();
    private int strayBreaks;

    /** Takes each line of standard output. */
    void add(String line) {
        Matcher others = OTHER_THREAD.matcher(line);
        String text = others.replaceAll("");
        if (text.startsWith("#")) {
            lines.add(text);
        } else if (strayBreaks > 0 && !lines.isEmpty()) {
            strayBreaks--;
            lines.add(lines.removeLast() + text);
        }
        strayBreaks += (int) others.reset().results().count();
    }

    /** Returns the signal or error and its frame, or nothing if no JVM has crashed. */
    Optional<String> cause() {
        return lines.stream()
                .map(CAUSE::matcher)
                .filter(Matcher::matches)
                .limit(2)
                .map(parts -> Objects.requireNonNullElse(parts.group(1), parts.group(2)))
                .map(text ->
                        text.replaceFirst(" @ 0x.*", "").replaceAll(" +", " ").strip())
                .reduce((error, frame) -> error + " in " + frame);
    }
}
