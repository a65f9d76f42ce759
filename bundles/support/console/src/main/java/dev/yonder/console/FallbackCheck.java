package dev.yonder.console;

import dev.yonder.control.management.Monitor;
import dev.yonder.control.management.Monitor.BackendState;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.LongPredicate;

/** Refuses to remove a working transport when none of the remaining ones works. */
final class FallbackCheck {
    private final Monitor monitor;

    FallbackCheck(Monitor monitor) {
        this.monitor = monitor;
    }

    /**
     * Throws if one of the leaving backends is a transport that works, and transports would be left of which none does.
     * Removing the last transport pauses the traffic, which is allowed.
     *
     * @param remaining picks, by id, the bundles whose transports would be left
     */
    void check(List<BackendState> leaving, LongPredicate remaining, String advice) throws IOException {
        List<BackendState> lost = openTransports(leaving);
        if (lost.isEmpty()) {
            return;
        }
        List<String> reasons = new ArrayList<>();
        for (BackendState fallback : openTransports(monitor.backends())) {
            if (remaining.test(fallback.bundleId())) {
                Optional<String> reason = whyNotWorking(fallback);
                if (reason.isEmpty()) {
                    return;
                }
                reasons.add(fallback.name() + " cannot take over, as " + reason.get());
            }
        }
        if (!reasons.isEmpty()
                && lost.stream().anyMatch(own -> whyNotWorking(own).isEmpty())) {
            throw new IOException(String.join("; ", reasons) + "; " + advice);
        }
    }

    /** The lowest priority comes first, as the plainest transport is the quickest to test. */
    private static List<BackendState> openTransports(List<BackendState> backends) {
        return backends.stream()
                .filter(backend ->
                        backend.kind().equals("transport") && backend.problem().isEmpty())
                .sorted(Comparator.comparingInt(BackendState::priority))
                .toList();
    }

    private Optional<String> whyNotWorking(BackendState transport) {
        boolean carrying = monitor.routes().stream()
                .anyMatch(route -> route.current() && route.transport().equals(transport.name()));
        return carrying ? Optional.empty() : monitor.whyUnproved(transport);
    }
}
