package dev.yonder.launcher.jvm;

import dev.yonder.Communicator;
import dev.yonder.ReduceOp;
import dev.yonder.Yonder;
import dev.yonder.storage.Batch;
import dev.yonder.storage.Entries;
import dev.yonder.storage.StorageFile;
import dev.yonder.window.Epoch;
import dev.yonder.window.Window;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.osgi.framework.Bundle;
import org.osgi.framework.FrameworkUtil;
import org.osgi.framework.wiring.BundleWiring;

/**
 * The rank whose classes {@code lib/archive-classes} saves. It is in this jar because an AOT cache is valid only for JVMs
 * whose class path starts with the recorded one. It works until the file that its argument names is deleted.
 */
public final class TrainingRank {
    private static final long PAUSE_MS = 10;

    private TrainingRank() {}

    static void main(String[] arguments) throws IOException, InterruptedException {
        Path swapping = Path.of(arguments[0]);
        try (Yonder yonder = Yonder.join();
                Window window = Window.allocate(yonder.world(), 2 * Long.BYTES);
                Epoch _ = window.lockAll()) {
            Communicator world = yonder.world();
            int peer = 1 - world.rank();
            try (Batch batch = Batch.create(yonder, 1);
                    StorageFile file = StorageFile.open(yonder, swapping)) {
                batch.submit(Entries.create().read(file, 0, window.memory(), 0));
                var _ = batch.awaitEvents(1, 1);
            }
            System.out.println("working");
            while (world.allreduce(Files.exists(swapping) ? 1 : 0, ReduceOp.MIN) == 1) {
                long _ = window.fetchAndAdd(peer, 0, 1);
                window.put(window.memory().asSlice(0, Long.BYTES), peer, Long.BYTES);
                window.flush(peer);
                world.barrier();
                Thread.sleep(PAUSE_MS);
            }
            for (Bundle bundle :
                    FrameworkUtil.getBundle(world.getClass()).getBundleContext().getBundles()) {
                loadOwnClasses(bundle);
            }
        }
    }

    /** The cache then has them parsed and verified, and they cost nothing until they are asked for. */
    private static void loadOwnClasses(Bundle bundle) {
        BundleWiring wiring = bundle.adapt(BundleWiring.class);
        if (bundle.getBundleId() == 0 || wiring == null) {
            return;
        }
        for (String file : wiring.listResources(
                "dev/yonder", "*.class", BundleWiring.LISTRESOURCES_LOCAL | BundleWiring.LISTRESOURCES_RECURSE)) {
            try {
                Class<?> _ = bundle.loadClass(file.replace(".class", "").replace('/', '.'));
            } catch (ClassNotFoundException | LinkageError _) {
                // It needs an optional package.
            }
        }
    }
}
