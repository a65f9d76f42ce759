package dev.yonder.control.process;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The JVM that this process runs on, and that its ranks, services and workers get too. */
public final class Jvm {
    private Jvm() {}

    /** Returns the path of its {@code java} command. */
    public static String command() {
        return Path.of(System.getProperty("java.home"), "bin", "java").toString();
    }

    /** Returns the flags that this JVM lacks for Yonder's code in an unnamed module. */
    public static List<String> missingFlags(Module unnamed) {
        List<String> flags = new ArrayList<>();
        if (!unnamed.isNativeAccessEnabled()) {
            flags.add("--enable-native-access=ALL-UNNAMED");
        }
        if (!Object.class.getModule().isExported("jdk.internal.misc", unnamed)) {
            flags.add("--add-opens java.base/jdk.internal.misc=ALL-UNNAMED");
        }
        return flags;
    }
}
