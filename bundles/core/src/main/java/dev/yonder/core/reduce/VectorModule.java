package dev.yonder.core.reduce;

import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The Vector API's module. It is loaded here, since {@code --add-modules} prints a warning and slows every start. */
final class VectorModule {
    private static final Logger LOG = LoggerFactory.getLogger(VectorModule.class);
    private static final String NAME = "jdk.incubator.vector";

    private VectorModule() {}

    /** Loads it if it must, and says whether it can be used. */
    static boolean load() {
        // Only the optimising compiler makes vector instructions of it. Without that it is far slower than a plain
        // loop.
        String mode = System.getProperty("java.vm.info", "");
        if (mode.contains("emulated-client") || mode.contains("interpreted")) {
            LOG.debug("reductions use a plain loop, as the JVM runs in {}", mode);
            return false;
        }
        try {
            if (ModuleLayer.boot().findModule(NAME).isEmpty()) {
                Class.forName("jdk.internal.module.Modules", true, null)
                        .getMethod("loadModule", String.class)
                        .invoke(null, NAME);
            }
            return true;
        } catch (ReflectiveOperationException e) {
            LOG.info(
                    "reductions use a plain loop; for vector instructions the JDK needs the module {}, and the flag"
                            + " --add-exports java.base/jdk.internal.module=ALL-UNNAMED",
                    NAME);
            return false;
        }
    }
}
