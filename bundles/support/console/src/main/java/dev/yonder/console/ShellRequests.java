package dev.yonder.console;

import dev.yonder.control.ControlChannel;
import dev.yonder.control.management.ControlCommand;
import java.io.IOException;
import java.util.ArrayList;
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
    private static final String KARAF_FACTORY = "org.apache.karaf.shell.api.console.SessionFactory";
    private static final List<String> GOGO_BUNDLES =
            List.of("org.apache.felix.gogo.runtime", "org.apache.felix.gogo.command", "org.apache.felix.gogo.shell");

    private final BundleContext context;

    // Guarded by this.
    private final List<Bundle> started = new ArrayList<>();
    private int sessions;

    @Activate
    public ShellRequests(BundleContext context) {
        this.context = context;
    }

    @Override
    public void run(List<String> arguments, ControlChannel channel) throws IOException {
        ServiceReference<?> karaf = context.getServiceReference(KARAF_FACTORY);
        begin();
        try {
            ServiceReference<?> factory = karaf != null ? karaf : processor();
            try {
                GogoSession.serve(context.getService(factory), karaf != null, context, channel);
            } finally {
                context.ungetService(factory);
            }
        } finally {
            end();
        }
    }

    private synchronized void begin() {
        sessions++;
    }

    /** Gogo replaces the program's standard streams while it is active, so it stops with the last session. */
    private synchronized void end() throws IOException {
        try {
            for (sessions--; sessions == 0 && !started.isEmpty(); ) {
                started.removeLast().stop();
            }
        } catch (BundleException e) {
            throw new IOException("Gogo failed to stop: " + e.getMessage(), e);
        }
    }

    /** The launcher installs Gogo and leaves it stopped, which keeps start-up short. */
    private synchronized ServiceReference<?> processor() throws IOException {
        if (context.getServiceReference(PROCESSOR) == null) {
            try {
                for (String name : GOGO_BUNDLES) {
                    for (Bundle bundle : Bundles.named(context, name)) {
                        bundle.start();
                        started.add(bundle);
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
