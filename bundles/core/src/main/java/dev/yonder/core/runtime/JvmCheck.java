package dev.yonder.core.runtime;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.control.process.Jvm;
import java.util.ArrayList;
import java.util.List;
import org.agrona.UnsafeApi;

/** Finds what a container's JVM lacks, before any class that needs it is initialised. */
final class JvmCheck {
    private static final String INTERNALS = "jdk.internal.misc";

    private JvmCheck() {}

    /** Throws {@code UNSUPPORTED} with what to change. */
    static void run() {
        List<String> missing = new ArrayList<>();
        List<String> flags = Jvm.missingFlags(JvmCheck.class.getModule());
        if (!flags.isEmpty()) {
            missing.add("start the container's JVM with " + String.join(" ", flags));
        }
        try {
            Class<?> _ = Class.forName(INTERNALS + ".Unsafe", false, UnsafeApi.class.getClassLoader());
        } catch (ClassNotFoundException _) {
            missing.add("add " + INTERNALS + " to the container's org.osgi.framework.bootdelegation");
        }
        if (!missing.isEmpty()) {
            throw new YonderException(ErrorCode.UNSUPPORTED, String.join(", and ", missing));
        }
    }
}
