package dev.yonder.control.management;

import dev.yonder.control.ControlChannel;
import java.io.IOException;
import java.util.List;

/** An OSGi service that answers one kind of request on a rank's control port. Each request has a thread of its own. */
public interface ControlCommand {
    /** The service property that holds the first word of the requests that it answers. */
    String NAME = "yonder.command";

    /** Answers or refuses on the channel, and may then exchange more messages. What it throws is sent as a refusal. */
    void run(List<String> arguments, ControlChannel channel) throws IOException;
}
