package dev.yonder.plugin.collectives;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.spi.offload.Command;
import dev.yonder.spi.offload.Member;
import dev.yonder.spi.offload.Membership;
import dev.yonder.spi.offload.Plugin;
import dev.yonder.spi.offload.PluginContext;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.osgi.annotation.bundle.Header;
import org.osgi.service.component.annotations.Component;

/** Runs each domain's collectives. Its state is the commands that belong to the unfinished ones. */
@Component
@Header(name = Plugin.HEADER, value = "collectives;version=1")
public final class CollectivesPlugin implements Plugin {
    private final Map<Membership, DomainCollectives> byDomain = new HashMap<>();
    private @Nullable PluginContext context;

    @Override
    public void open(PluginContext opened, @Nullable Object state) {
        context = opened;
        if (state instanceof List<?> commands) {
            commands.forEach(
                    command -> collectivesOf(((Command) command).domain()).store((Command) command));
        }
    }

    private DomainCollectives collectivesOf(Membership domain) {
        return byDomain.computeIfAbsent(domain, _ -> new DomainCollectives(Objects.requireNonNull(context), domain));
    }

    @Override
    public void execute(Command command) {
        DomainCollectives collectives = collectivesOf(command.domain());
        if (command.sender().isPresent()) {
            collectives.onReport(command);
        } else if (command.isFromOwnHost()) {
            collectives.enter(command);
        } else {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT, "only a member's own host calls collectives as that member");
        }
    }

    @Override
    public void onMemberFailed(Membership domain, Member member) {
        collectivesOf(domain).onMemberFailed(member);
    }

    @Override
    public void onDomainStopped(Membership domain) {
        byDomain.remove(domain);
    }

    @Override
    public Object handOver() {
        return byDomain.values().stream().flatMap(DomainCollectives::commands).toList();
    }
}
