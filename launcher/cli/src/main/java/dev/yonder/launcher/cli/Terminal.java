package dev.yonder.launcher.cli;

import java.io.Console;

/** Tells a person from a script. */
final class Terminal {
    private Terminal() {}

    /** Says whether standard input and output are both a terminal. */
    @SuppressWarnings("SystemConsoleNull") // JDK 25 returns null again where there is no terminal.
    static boolean isPresent() {
        Console console = System.console();
        return console != null && console.isTerminal();
    }
}
