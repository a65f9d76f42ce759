package dev.yonder.launcher.check;

import dev.yonder.control.process.ProcessId;
import dev.yonder.launcher.check.rank.Say;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** What the ranks of one check have printed, and the result that follows from it. Thread-safe. */
final class Transcript {
    private static final int WARNINGS = 6;

    private static final Pattern LOG_PREFIX = Pattern.compile("^\\S+Z yonder: .*?: (warn|error): ");
    /** Stack traces, the JVM's log, the launcher's own reports, and the JVM's echo of options, which may hold secrets. */
    private static final Pattern NO_WARNING = Pattern.compile("$|[\\s#\\[]|yonder: rank \\d|(NOTE: )?Picked up ");

    private final Subject subject;
    private final Redactor redactor;
    private final Map<Say, List<String>> said = new EnumMap<>(Say.class);
    private final CrashSummary crash = new CrashSummary();
    private final List<String> warnings = new ArrayList<>();
    private String step = "starting";
    private long stepStartNs = System.nanoTime();

    Transcript(Subject subject, Redactor redactor) {
        this.subject = subject;
        this.redactor = redactor;
    }

    synchronized void addOutput(String line) {
        for (Say say : Say.values()) {
            Optional<String> text = say.textIn(line);
            if (text.isPresent()) {
                add(say, text.get());
                return;
            }
        }
        crash.add(line);
    }

    private void add(Say say, String text) {
        if (say != Say.STEP) {
            all(say).add(text);
        } else if (all(Say.FAILED).isEmpty() && crash.cause().isEmpty()) {
            step = text;
            stepStartNs = System.nanoTime();
        }
    }

    synchronized void addError(String line) {
        if (warnings.size() < WARNINGS && !NO_WARNING.matcher(line).lookingAt()) {
            String warning = redactor.redact(LOG_PREFIX.matcher(line).replaceFirst(""));
            if (!warnings.contains(warning)) {
                warnings.add(warning);
            }
        }
    }

    /** Returns how long ago the current step began. */
    synchronized long stepNanos() {
        return System.nanoTime() - stepStartNs;
    }

    /** A check passes only if every rank has said so, since a library may exit with status 0. */
    synchronized Result ended(int status) {
        if (status == 0 && all(Say.PASSED).size() == subject.kind().ranks()) {
            return result(Result.OK, "");
        } else if (!all(Say.UNAVAILABLE).isEmpty() && crash.cause().isEmpty()) {
            return result(Result.UNAVAILABLE, all(Say.UNAVAILABLE).getFirst());
        }
        String exit = "its process " + ProcessId.describeExit(status);
        boolean lostPeer = status <= ProcessId.SIGNALLED && !all(Say.LOST_PEER).isEmpty();
        return failed(cause().orElse(lostPeer ? all(Say.LOST_PEER).getFirst() : exit));
    }

    synchronized Result hung(Duration limit) {
        String seconds =
                BigDecimal.valueOf(limit.toMillis(), 3).stripTrailingZeros().toPlainString();
        return failed(cause().orElse("it hung, and was killed after " + seconds + " s (--timeout)"));
    }

    private Optional<String> cause() {
        return crash.cause()
                .map(cause -> "its JVM crashed: " + cause)
                .or(() -> all(Say.FAILED).stream().findFirst());
    }

    private Result failed(String cause) {
        return result(Result.FAILED, step + ": " + cause);
    }

    private Result result(String word, String why) {
        String reason = redactor.redact(why);
        // A backend's own lines hold nothing private, and a version in them may look like an address.
        Stream<String> notes = all(Say.NOTE).stream().map(redactor::redact);
        return new Result(
                subject.kind().word(),
                subject.name(),
                word,
                reason,
                all(Say.RATE).stream().map(Result.Rate::parse).toList(),
                Stream.concat(all(Say.DETAIL).stream(), notes).toList(),
                warnings.stream()
                        .filter(warning -> reason.isEmpty() || !warning.endsWith(reason))
                        .toList());
    }

    private List<String> all(Say say) {
        return said.computeIfAbsent(say, _ -> new ArrayList<>());
    }
}
