package dev.yonder.plugin.loopback;

import dev.yonder.spi.offload.Command;
import dev.yonder.spi.offload.Plugin;
import org.osgi.annotation.bundle.Header;
import org.osgi.service.component.annotations.Component;

/** Answers each command with its own bytes. */
@Component
@Header(name = Plugin.HEADER, value = "loopback;version=1")
public final class LoopbackPlugin implements Plugin {
    @Override
    public void execute(Command command) {
        command.complete(command.bytes());
    }
}
