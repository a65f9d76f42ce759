package dev.yonder.services.offload.host;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** The work that the end of a worker's use, or of a domain's run, has lost. Thread-safe, and fit for the role. */
final class LostCommands {
    /** The codes of a command that got no answer from its plugin. */
    private static final Set<ErrorCode> UNANSWERED = EnumSet.of(
            ErrorCode.CLOSED,
            ErrorCode.TIMEOUT,
            ErrorCode.PEER_FAILED,
            ErrorCode.NO_BACKEND,
            ErrorCode.BACKEND_GONE,
            ErrorCode.OUTCOME_UNKNOWN);

    private static final int NAMES_SHOWN = 8;

    private final Map<String, Loss> byWork = new LinkedHashMap<>();
    private volatile boolean closing;

    private record Loss(Fault first, int count) {}

    /** From now on, commands that fail unanswered count as lost, although their requests fail too. */
    void beginClosing() {
        closing = true;
    }

    void commandFailed(String addressee, Fault fault) {
        if (closing && UNANSWERED.contains(fault.code())) {
            add("%d unanswered command%s to " + addressee.replace("%", "%%"), fault);
        }
    }

    void clientFailed(String addressee, Fault fault) {
        add("unflushed requests of %d client%s of " + addressee.replace("%", "%%"), fault);
    }

    private synchronized void add(String work, Fault fault) {
        byWork.merge(work, new Loss(fault, 1), (old, _) -> new Loss(old.first, old.count + 1));
    }

    /** Throws, with the first loss's code, if there was any. */
    synchronized void check(String owner) {
        if (byWork.isEmpty()) {
            return;
        }
        throw new YonderException(
                byWork.values().iterator().next().first.code(),
                byWork.entrySet().stream()
                        .limit(NAMES_SHOWN)
                        .map(entry -> describe(entry.getKey(), entry.getValue()))
                        .collect(Collectors.joining(
                                "; ", owner + " lost ", byWork.size() > NAMES_SHOWN ? "; and more" : "")));
    }

    private static String describe(String work, Loss loss) {
        return work.formatted(loss.count, loss.count == 1 ? "" : "s") + ": " + loss.first.text();
    }
}
