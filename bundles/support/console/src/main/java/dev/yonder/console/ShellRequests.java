package dev.yonder.console;

import dev.yonder.control.ControlChannel;
import dev.yonder.control.management.ControlCommand;
import java.io.IOException;
import java.util.List;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleContext;
import org.osgi.framework.BundleException;
import org.osgi.framework.ServiceReference;
import org.osgi.service.component.annotations.Activate;
import org.osgi.service.component.annotations.Component;

/** Answers {@code shell}. It names no class of Gogo's, which a container may lack. */
@Component(property = ControlCommand.NAME + "=shell")
public final class ShellRequests implements ControlCommand {
    private static final String PROCESSOR = "org.apache.felix.service.command.CommandProcessor";
    private static final List<String> GOGO_BUNDLES =
            List.of("org.apache.felix.gogo.runtime", "org.apache.felix.gogo.command", "org.apache.felix.gogo.shell");

    private final BundleContext context;

    @Activate
    public ShellRequests(BundleContext context) {
        this.context = context;
    }

    @Override
    public void run(List<String> arguments, ControlChannel channel) throws IOException {
        ServiceReference<?> processor = processor();
        try {
            GogoSession.serve(context.getService(processor), context, channel);
        } finally {
            context.ungetService(processor);
        }
    }

    /** The launcher installs Gogo and leaves it stopped, which keeps start-up short. */
    private synchronized ServiceReference<?> processor() throws IOException {
        if (context.getServiceReference(PROCESSOR) == null) {
            try {
                for (String name : GOGO_BUNDLES) {
                    for (Bundle bundle : Bundles.named(context, name)) {
                        bundle.start();
                    }
                }
            } catch (BundleException e) {
                throw new IOException("Gogo failed to start: " + e.getMessage(), e);
            }
        }
        ServiceReference<?> processor = context.getServiceReference(PROCESSOR);
        if (processor == null) {
            throw new IOException("this rank's container has no Gogo");
        }
        return processor;
    }
}
