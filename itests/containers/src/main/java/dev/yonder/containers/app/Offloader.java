package dev.yonder.containers.app;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.Yonder;
import dev.yonder.offload.OffloadService;
import dev.yonder.offload.PluginClient;
import dev.yonder.offload.Worker;
import dev.yonder.offload.plugins.Loopback;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleContext;
import org.osgi.service.component.annotations.Activate;
import org.osgi.service.component.annotations.Component;
import org.osgi.service.component.annotations.Reference;

/** Starts a worker, and installs, calls and updates a plugin that this bundle carries. Its worker goes when it stops. */
@Component
public final class Offloader {
    @Activate
    public Offloader(BundleContext context, @Reference Yonder yonder) {
        Bundle bundle = context.getBundle();
        Thread.ofPlatform().name("offloader").start(() -> work(bundle, yonder));
    }

    private static void work(Bundle bundle, Yonder yonder) {
        Worker worker =
                OffloadService.connect(yonder).newWorker().plugins("loopback").start();
        worker.install(bundle.getEntry("plugins/first.jar"));
        PluginClient greeter = worker.plugin("greeter", 1);
        String before = greet(greeter);
        worker.update(bundle.getEntry("plugins/second.jar"));
        System.out.printf(
                "process %d says %s, then %s, and echoes %d%n",
                worker.info().pid(),
                before,
                greet(greeter),
                Loopback.of(worker).echoAsync(7).await());
    }

    private static String greet(PluginClient greeter) {
        return new String(greeter.submit(new byte[0]).await(), UTF_8);
    }
}
