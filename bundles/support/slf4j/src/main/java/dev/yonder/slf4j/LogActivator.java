package dev.yonder.slf4j;

import java.util.List;
import org.osgi.framework.BundleActivator;
import org.osgi.framework.BundleContext;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;
import org.slf4j.helpers.MessageFormatter;
import org.slf4j.helpers.NormalizedParameters;

/** Binds this bundle's SLF4J to the {@link System.Logger} that the launcher has registered as a service. */
public final class LogActivator implements BundleActivator {
    @Override
    public void start(BundleContext context) {
        ((ForwardingLoggers) LoggerFactory.getILoggerFactory())
                .forwardTo(context.getService(context.getServiceReference(System.Logger.class)));
        // A stopped framework loads no class, and a thread may log after that.
        List<Class<?>> _ = List.of(Level.class, MessageFormatter.class, NormalizedParameters.class);
    }

    @Override
    public void stop(BundleContext context) {}
}
