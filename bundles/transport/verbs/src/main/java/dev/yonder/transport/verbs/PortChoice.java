package dev.yonder.transport.verbs;

import dev.yonder.spi.BackendContext;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/**
 * Chooses a rank's port. Every rank of a host finds the same <i>main</i> port, which decides the fabric. On InfiniBand, ranks then
 * spread over the other ports that are shown to be on that fabric.
 */
final class PortChoice {
    private PortChoice() {}

    /** May block for some milliseconds for each port. */
    static Port choose(List<Port> usable, VerbsSettings settings, BackendContext context, Topology topology)
            throws IOException {
        if (usable.size() == 1) {
            return usable.getFirst();
        }
        Optional<Long> jobsGuid = topology.guidOf(context.bindAddress());
        Port main = Collections.max(
                usable,
                Comparator.comparingInt((Port port) -> port.score)
                        .thenComparing(port -> jobsGuid.equals(Optional.of(port.guid)))
                        .thenComparingDouble(topology::gigabits));
        boolean steered = jobsGuid.equals(Optional.of(main.guid))
                && !context.setting("job.interface").orElse("").isEmpty();
        if (main.ethernet || steered) {
            return main;
        }
        List<Port> candidates = new ArrayList<>(usable);
        candidates.removeIf(port -> port.ethernet || port.partition.key() != main.partition.key());
        Comparator<Port> better = Comparator.comparingDouble(topology::gigabits).thenComparing(topology::isNear);
        while (true) {
            Port best = Collections.max(candidates, better);
            List<Port> equals = candidates.stream()
                    .filter(port -> better.compare(port, best) == 0)
                    .toList();
            Port chosen = equals.get(Math.floorMod(context.rank(), equals.size()));
            if (chosen.equals(main) || FabricProbe.joins(chosen, main, settings, context.bindAddress())) {
                return chosen;
            }
            candidates.remove(chosen);
        }
    }
}
