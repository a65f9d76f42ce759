package dev.yonder.benchmarks.handles;

import dev.yonder.Yonder;
import dev.yonder.handle.Registration;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.nio.file.Path;
import java.util.Optional;

/**
 * A client of {@code examples/BlockCache.java}, which must be compiled and on the class path. The example has no package, so it is
 * called through constant method handles, which the JIT inlines.
 */
final class CacheExample {
    private static final MethodHandle SERVE;
    private static final MethodHandle NEW_CLIENT;
    private static final MethodHandle READ;
    private static final MethodHandle MISSES;
    private static final MethodHandle TRANSPORT;

    static {
        try {
            Class<?> cache = Class.forName("BlockCache");
            Class<?> client = Class.forName("BlockCache$Client");
            MethodHandles.Lookup lookup = MethodHandles.privateLookupIn(cache, MethodHandles.lookup());
            SERVE = lookup.findStatic(
                    cache, "serve", MethodType.methodType(Registration.class, Yonder.class, Path.class));
            NEW_CLIENT = lookup.findConstructor(client, MethodType.methodType(void.class, Yonder.class, Path.class));
            READ = lookup.findVirtual(client, "read", MethodType.methodType(Optional.class, long.class))
                    .asType(MethodType.methodType(Optional.class, Object.class, long.class));
            MISSES = lookup.findVirtual(client, "misses", MethodType.methodType(long.class));
            TRANSPORT = lookup.findVirtual(client, "transport", MethodType.methodType(String.class));
        } catch (ReflectiveOperationException e) {
            throw failure(e);
        }
    }

    private final Object client;

    CacheExample(Yonder yonder, Path file) {
        client = call(NEW_CLIENT, yonder, file);
    }

    static Registration serve(Yonder yonder, Path file) {
        return (Registration) call(SERVE, yonder, file);
    }

    MemorySegment read(long key) {
        try {
            return (MemorySegment) ((Optional<?>) READ.invokeExact(client, key)).orElseThrow();
        } catch (Throwable e) {
            throw failure(e);
        }
    }

    long misses() {
        return (long) call(MISSES, client);
    }

    String transport() {
        return (String) call(TRANSPORT, client);
    }

    private static Object call(MethodHandle method, Object... arguments) {
        try {
            return method.invokeWithArguments(arguments);
        } catch (Throwable e) {
            throw failure(e);
        }
    }

    private static IllegalStateException failure(Throwable cause) {
        return new IllegalStateException("a call to examples/BlockCache.java failed", cause);
    }
}
