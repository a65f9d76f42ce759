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
    private final Map<Membership, Mailbox> mailboxes = new HashMap<>();

    @Override
    public void open(PluginContext context, @Nullable Object state) {
        if (state instanceof List<?> commands) {
            commands.forEach(command -> mailboxOf((Command) command).restore(new Half((Command) command)));
        }
    }

    private Mailbox mailboxOf(Command command) {
        return mailboxes.computeIfAbsent(command.domain(), _ -> new Mailbox());
    }

    @Override
    public void execute(Command command) {
        Half half = new Half(command);
        boolean allowed =
                half.kind() == MessagingCommand.DELIVER ? command.sender().isPresent() : command.isFromOwnHost();
        if (!allowed) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT, "only a member's own host sends and receives as that member");
        }
        switch (half.kind()) {
            case MessagingCommand.SEND -> {
                byte[] bytes = command.bytes();
                bytes[0] = (byte) ((bytes[0] & MessagingCommand.IN_BUFFER) | MessagingCommand.DELIVER);
                command.forward(command.domain().member(half.addressee()), bytes);
            }
            case MessagingCommand.DELIVER -> mailboxOf(command).deliver(half);
            case MessagingCommand.RECEIVE -> mailboxOf(command).post(half);
            default -> throw new YonderException(ErrorCode.INVALID_ARGUMENT, "messaging has no command " + half.kind());
        }
    }

    @Override
    public void onDomainStopped(Membership domain) {
        mailboxes.remove(domain);
    }

    @Override
    public Object handOver() {
        return mailboxes.values().stream().flatMap(Mailbox::commands).toList();
    }
}
