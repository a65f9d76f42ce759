package dev.yonder.containers.plugin;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.spi.offload.Plugin;
import org.osgi.framework.BundleActivator;
import org.osgi.framework.BundleContext;

/** Answers every command with its bundle's version. */
public final class Greeter implements BundleActivator {
    @Override
    public void start(BundleContext context) {
        byte[] version = context.getBundle().getVersion().toString().getBytes(UTF_8);
        context.registerService(Plugin.class, command -> command.complete(version), null);
    }

    @Override
    public void stop(BundleContext context) {}
}
