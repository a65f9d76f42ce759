package dev.yonder.plugin.messaging;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.offload.internal.MessagingCommand;
import dev.yonder.spi.offload.Command;
import dev.yonder.spi.offload.Membership;
import dev.yonder.spi.offload.Plugin;
import dev.yonder.spi.offload.PluginContext;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.osgi.annotation.bundle.Header;
import org.osgi.service.component.annotations.Component;

/** Forwards each send to the addressee's worker, which matches it. Its state is each domain's receives and messages. */
@Component
@Header(name = Plugin.HEADER, value = "messaging;version=1")
public final class MessagingPlugin implements Plugin {
    private final Map<Membership, MatchQueues> queuesByDomain = new HashMap<>();

    @Override
    public void open(PluginContext context, @Nullable Object state) {
        if (state instanceof List<?> commands) {
            commands.forEach(command -> queuesOf((Command) command).enqueue((Command) command));
        }
    }

    private MatchQueues queuesOf(Command command) {
        return queuesByDomain.computeIfAbsent(command.domain(), _ -> new MatchQueues());
    }

    @Override
    public void execute(Command command) {
        MessagingCommand fields = new MessagingCommand(command.bytes());
        boolean allowed =
                fields.kind() == MessagingCommand.DELIVER ? command.sender().isPresent() : command.isFromOwnHost();
        if (!allowed) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT, "only a member's own host sends and receives as that member");
        }
        switch (fields.kind()) {
            case MessagingCommand.SEND ->
                command.forward(command.domain().member(fields.addressee()), fields.toDelivery());
            case MessagingCommand.DELIVER -> queuesOf(command).deliver(command);
            case MessagingCommand.RECEIVE -> queuesOf(command).post(command);
            default ->
                throw new YonderException(ErrorCode.INVALID_ARGUMENT, "messaging has no command " + fields.kind());
        }
    }

    @Override
    public void onDomainStopped(Membership domain) {
        queuesByDomain.remove(domain);
    }

    @Override
    public Object handOver() {
        return queuesByDomain.values().stream().flatMap(MatchQueues::commands).toList();
    }
}
