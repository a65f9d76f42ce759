package dev.yonder.launcher.check.rank;

import java.util.Optional;

/** The lines that a rank prints for the command. They are marked, since a vendor's library may print too. */
public enum Say {
    /** What begins now. It restarts the deadline. */
    STEP,
    /** A line of {@code Backend.details}. */
    DETAIL,
    /** What the check has found out or left out. */
    NOTE,
    /** A number, a unit and a name. */
    RATE,
    UNAVAILABLE,
    FAILED,
    /** A failure that another process's may have caused. */
    LOST_PEER,
    PASSED;

    void print(String text) {
        System.out.println(mark() + text.replaceAll("\\s*\\R\\s*", " "));
    }

    /** Returns the text of a line of this kind. A library's unfinished line may precede it. */
    public Optional<String> textIn(String line) {
        int at = line.indexOf(mark());
        return at < 0 ? Optional.empty() : Optional.of(line.substring(at + mark().length()));
    }

    private String mark() {
        return "yonder-check " + name() + " ";
    }
}
