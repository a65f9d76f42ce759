package dev.yonder.launcher.jvm;

import dev.yonder.Communicator;
import dev.yonder.ReduceOp;
import dev.yonder.Yonder;
import dev.yonder.launcher.embed.BundleClasses;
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
            // The cache then has every class parsed and verified.
            for (Bundle bundle :
                    FrameworkUtil.getBundle(world.getClass()).getBundleContext().getBundles()) {
                BundleClasses.loadAll(bundle);
            }
        }
    }
}
