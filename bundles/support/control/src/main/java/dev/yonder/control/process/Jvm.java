package dev.yonder.control.process;

import java.nio.file.Path;

/** The JVM that this process runs on, and that its ranks, services and workers get too. */
public final class Jvm {
    private Jvm() {}

    /** Returns the path of its {@code java} command. */
    public static String command() {
        return Path.of(System.getProperty("java.home"), "bin", "java").toString();
    }
}
