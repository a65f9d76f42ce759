package dev.yonder.console;

import dev.yonder.control.management.Monitor;
import dev.yonder.control.management.Monitor.BackendState;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.LongPredicate;

/** Keeps a transport that works from being given up for ones that only seem to. */
final class Fallbacks {
    private final Monitor monitor;

    Fallbacks(Monitor monitor) {
        this.monitor = monitor;
    }

    /**
     * Throws if one of the leaving backends is a transport that works, and transports would be left of which none does.
     * With none left the operator means a pause, which is allowed.
     *
     * @param heirs picks, by id, the bundles whose transports would be left
     */
    void refuseLoss(List<BackendState> leaving, LongPredicate heirs, String advice) throws IOException {
        List<BackendState> lost = openTransports(leaving);
        if (lost.isEmpty()) {
            return;
        }
        List<String> reasons = new ArrayList<>();
        for (BackendState heir : openTransports(monitor.backends())) {
            if (heirs.test(heir.bundleId())) {
                Optional<String> reason = whyUnfit(heir);
                if (reason.isEmpty()) {
                    return;
                }
                reasons.add(heir.name() + " cannot take over, as " + reason.get());
            }
        }
        if (!reasons.isEmpty() && lost.stream().anyMatch(own -> whyUnfit(own).isEmpty())) {
            throw new IOException(String.join("; ", reasons) + "; " + advice);
        }
    }

    /** The lowest priority comes first, as the plainest transport is the quickest to prove. */
    private static List<BackendState> openTransports(List<BackendState> backends) {
        return backends.stream()
                .filter(backend ->
                        backend.kind().equals("transport") && backend.problem().isEmpty())
                .sorted(Comparator.comparingInt(BackendState::priority))
                .toList();
    }

    private Optional<String> whyUnfit(BackendState transport) {
        boolean carrying = monitor.routes().stream()
                .anyMatch(route -> route.current() && route.transport().equals(transport.name()));
        return carrying ? Optional.empty() : monitor.whyUnproved(transport);
    }
}
