package dev.yonder.harness;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.OptionalInt;
import org.junit.jupiter.api.function.Executable;

/** Assertions about typed errors. */
public final class Failures {
    private Failures() {}

    public static YonderException assertFails(ErrorCode code, Executable call) {
        YonderException failure = assertThrows(YonderException.class, call, "wanted " + code);
        if (failure.code() != code) {
            throw new AssertionError("wanted " + code + ", but got " + failure.code(), failure);
        }
        return failure;
    }

    static String stackTrace(Throwable failure) {
        StringWriter trace = new StringWriter();
        failure.printStackTrace(new PrintWriter(trace));
        return trace.toString();
    }

    /** Fails unless the call throws {@code PEER_FAILED} with this world rank. */
    public static void assertPeerFailed(int peer, Executable call) {
        YonderException failure = assertFails(ErrorCode.PEER_FAILED, call);
        assertEquals(OptionalInt.of(peer), failure.peer(), failure::toString);
    }
}
