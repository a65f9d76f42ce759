package dev.yonder.plugin.rdmo;

import dev.yonder.offload.BufferRange;
import dev.yonder.spi.offload.Command;
import dev.yonder.spi.offload.Membership;
import dev.yonder.spi.offload.Plugin;
import dev.yonder.spi.offload.PluginContext;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.osgi.annotation.bundle.Header;
import org.osgi.service.component.annotations.Component;

/** Carries out batches of requests on its host's memory. Its state is each domain's keys; cursors are written back first. */
@Component
@Header(name = Plugin.HEADER, value = "rdmo;version=1")
public final class RdmoPlugin implements Plugin {
    private final Map<Membership, HostMemory> hosts = new HashMap<>();

    @Override
    public void open(PluginContext context, @Nullable Object state) {
        if (state instanceof Map<?, ?> domains) {
            domains.forEach((domain, keys) -> ((Map<?, ?>) keys)
                    .forEach((key, range) -> hostOf((Membership) domain).ranges.put((Long) key, (BufferRange) range)));
        }
    }

    private HostMemory hostOf(Membership domain) {
        return hosts.computeIfAbsent(domain, _ -> new HostMemory(domain.self()));
    }

    @Override
    public void execute(Command command) {
        new Batch(command, hostOf(command.domain())).run();
    }

    @Override
    public void onDomainStopped(Membership domain) {
        Optional.ofNullable(hosts.remove(domain)).ifPresent(HostMemory::flushQuietly);
    }

    @Override
    public Object handOver() {
        Map<Membership, Map<Long, BufferRange>> keys = new HashMap<>();
        hosts.forEach((domain, host) -> {
            host.flushQuietly();
            if (!host.hasLostWrites()) {
                keys.put(domain, Map.copyOf(host.ranges));
            }
        });
        return keys;
    }
}
