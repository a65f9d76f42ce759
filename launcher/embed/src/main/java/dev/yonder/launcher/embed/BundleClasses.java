package dev.yonder.launcher.embed;

import org.osgi.framework.Bundle;
import org.osgi.framework.wiring.BundleWiring;

/** Loads classes before they are needed. */
public final class BundleClasses {
    private BundleClasses() {}

    /** Has a bundle's class loader load Yonder's classes, its own and those that it imports. None is initialised. */
    public static void loadAll(Bundle bundle) {
        BundleWiring wiring = bundle.adapt(BundleWiring.class);
        if (bundle.getBundleId() == 0 || wiring == null) {
            return;
        }
        for (String file : wiring.listResources("dev/yonder", "*.class", BundleWiring.LISTRESOURCES_RECURSE)) {
            try {
                Class<?> _ =
                        Class.forName(file.replace(".class", "").replace('/', '.'), false, wiring.getClassLoader());
            } catch (ClassNotFoundException | LinkageError _) {
                // It needs an optional package.
            }
        }
    }
}
