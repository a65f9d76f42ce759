package dev.yonder.services.offload.host;

import static java.util.stream.Collectors.joining;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;

/** Counts the commands that are lost when a worker or a domain closes. Thread-safe; the caller may hold the progress lock. */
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
    private record Loss(String format, String recipient, Fault first, int count) {
        String describe() {
            return format.formatted(count, count == 1 ? "" : "s", recipient) + ": " + first.text();
        }
    }

    /** From now on, commands that fail unanswered count as lost, although their requests fail too. */
    void beginClosing() {
        closing = true;
    }

    void commandFailed(String recipient, Fault fault) {
        if (closing && UNANSWERED.contains(fault.code())) {
            add("%d unanswered command%s to %s", recipient, fault);
        }
    }

    void clientFailed(String recipient, Fault fault) {
        add("unflushed requests of %d client%s of %s", recipient, fault);
    }

    private synchronized void add(String format, String recipient, Fault fault) {
        Loss old = byWork.getOrDefault(format + recipient, new Loss(format, recipient, fault, 0));
        byWork.put(format + recipient, new Loss(format, recipient, old.first, old.count + 1));
    }

    /** Throws an exception that lists the losses, if there are any. It has the code of the first. */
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
