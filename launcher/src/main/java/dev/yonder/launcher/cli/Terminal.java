package dev.yonder.launcher.cli;

import java.io.Console;

/** Tells a person from a script. */
final class Terminal {
    private Terminal() {}

    /** Says whether standard input and output are both a terminal. */
    static boolean isPresent() {
        Console console = System.console();
        return console != null && console.isTerminal();
    }
}
