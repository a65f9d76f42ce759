package dev.yonder.core.progress;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/**
 * Calls that the JIT cannot see through, as long as their handle is in an instance field. The method is then compiled once, and
 * not again inside each caller whenever it takes a rare branch.
 */
public final class OutOfLine {
    private OutOfLine() {}

    /** Finds an instance method of the class that made the lookup. It must throw no checked exception. */
    public static MethodHandle find(MethodHandles.Lookup own, String name, Class<?> result, Class<?>... parameters) {
        try {
            return own.findVirtual(own.lookupClass(), name, MethodType.methodType(result, parameters));
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(name, e);
        }
    }

    /** Takes what such a method threw, and returns it unless it is an error. */
    public static RuntimeException unchecked(Throwable thrown) {
        if (thrown instanceof Error error) {
            throw error;
        }
        return (RuntimeException) thrown;
    }
}
