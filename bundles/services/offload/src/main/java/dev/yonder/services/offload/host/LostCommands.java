package dev.yonder.services.offload.host;

import static java.util.stream.Collectors.joining;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;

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

    /** The format takes the count, the plural ending and the addressee. */
    private record Loss(String format, String addressee, Fault first, int count) {
        String describe() {
            return format.formatted(count, count == 1 ? "" : "s", addressee) + ": " + first.text();
        }
    }

    /** From now on, commands that fail unanswered count as lost, although their requests fail too. */
    void beginClosing() {
        closing = true;
    }

    void commandFailed(String addressee, Fault fault) {
        if (closing && UNANSWERED.contains(fault.code())) {
            add("%d unanswered command%s to %s", addressee, fault);
        }
    }

    void clientFailed(String addressee, Fault fault) {
        add("unflushed requests of %d client%s of %s", addressee, fault);
    }

    private synchronized void add(String format, String addressee, Fault fault) {
        Loss old = byWork.getOrDefault(format + addressee, new Loss(format, addressee, fault, 0));
        byWork.put(format + addressee, new Loss(format, addressee, old.first, old.count + 1));
    }

    /** Throws, with the first loss's code, if there was any. */
    synchronized void check(String owner) {
        if (!byWork.isEmpty()) {
            String shown = byWork.values().stream()
                    .limit(NAMES_SHOWN)
                    .map(Loss::describe)
                    .collect(joining("; "));
            String more = byWork.size() > NAMES_SHOWN ? "; and more" : "";
            throw new YonderException(byWork.values().iterator().next().first.code(), owner + " lost " + shown + more);
        }
    }
}
