package dev.yonder.control.process;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Finds out from this JVM's options whether it will ever optimise hot code. */
public final class OptimisingCompiler {
    private static final int OPTIMISING_LEVEL = 4;
    private static final boolean ENABLED = hasCompiler() && isEnabledBy(options());

    private OptimisingCompiler() {}

    /** Returns true also where the JVM does not tell. */
    public static boolean isEnabled() {
        return ENABLED;
    }

    private static boolean hasCompiler() {
        return !System.getProperty("java.vm.info", "").contains("interpreted")
                && !System.getProperty("java.vm.name", "").contains("Client");
    }

    /** Returns the options from every source, in the order of their effect. The MXBeans that have them take 15 ms to start. */
    private static List<String> options() {
        try {
            Object options = Class.forName("jdk.internal.misc.VM")
                    .getMethod("getRuntimeArguments")
                    .invoke(null);
            return options == null ? List.of() : List.of((String[]) options);
        } catch (ReflectiveOperationException _) {
            return List.of();
        }
    }

    private static boolean isEnabledBy(List<String> options) {
        Map<String, String> flags = flagsOf(options);
        boolean tiered = !"-".equals(flags.get("TieredCompilation"));
        int level = levelOf(flags.get("TieredStopAtLevel"));
        return !"-".equals(flags.get("UseCompiler"))
                && !"quick-only".equals(flags.get("CompilationMode"))
                && level > 0
                && (level >= OPTIMISING_LEVEL || !tiered);
    }

    /** Returns each flag's last value, which is {@code +} or {@code -} for a switch. Those of a flags file have no prefix. */
    private static Map<String, String> flagsOf(List<String> options) {
        Map<String, String> flags = new HashMap<>();
        for (String option : options) {
            String flag = option.startsWith("-XX:") ? option.substring("-XX:".length()) : option;
            int equals = flag.indexOf('=');
            if (equals > 0) {
                flags.put(flag.substring(0, equals), flag.substring(equals + 1));
            } else if (!flag.isEmpty()) {
                flags.put(flag.substring(1), flag.substring(0, 1));
            }
        }
        return flags;
    }

    private static int levelOf(@Nullable String value) {
        try {
            return value == null ? OPTIMISING_LEVEL : Integer.decode(value);
        } catch (NumberFormatException _) {
            return OPTIMISING_LEVEL;
        }
    }
}
