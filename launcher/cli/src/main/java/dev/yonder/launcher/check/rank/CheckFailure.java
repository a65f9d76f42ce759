package dev.yonder.launcher.check.rank;

/** A backend has given a wrong result. */
final class CheckFailure extends RuntimeException {
    private static final long serialVersionUID = 1;

    CheckFailure(String message) {
        super(message);
    }

    static void requireEqual(String what, long actual, long expected) {
        if (actual != expected) {
            throw new CheckFailure(what + " is " + actual + ", and should be " + expected);
        }
    }
}
