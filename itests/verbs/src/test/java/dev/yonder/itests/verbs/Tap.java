package dev.yonder.itests.verbs;

import dev.yonder.harness.Await;
import dev.yonder.spi.transport.Endpoint;
import dev.yonder.spi.transport.Link;
import dev.yonder.spi.transport.TransferQueue;
import dev.yonder.spi.transport.Transport;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.osgi.framework.BundleContext;
import org.osgi.framework.ServiceRegistration;

/** A newer version of a rank's RDMA transport, which passes every call on to it and can make things go wrong. */
final class Tap implements AutoCloseable {
    static final String REFUSAL = "the cable was pulled";
    private static final Set<Class<?>> WRAPPED = Set.of(Endpoint.class, Link.class, TransferQueue.class);
    private static final long WRONG_BITS = 0x5a5a5a;

    private final ServiceRegistration<Transport> registration;
    private final AtomicInteger untilSpoilt = new AtomicInteger();
    private volatile String spoiltCall = "";
    private final AtomicInteger writesToPass = new AtomicInteger();
    private volatile boolean hiding;
    private volatile boolean breaking;
    private volatile boolean counting = true;
    private volatile boolean refusing;
    private volatile boolean freezing;
    private volatile boolean frozen;
    private volatile boolean armed;
    private volatile long armedAtNs;

    Tap(BundleContext context, Transport real) {
        registration = context.registerService(Transport.class, (Transport) wrap(real, Transport.class), null);
    }

    /** Gives a later call of a {@link TransferQueue} method a wrong key, on which the adapter fails the queue pair. */
    void spoil(String call, int nth) {
        spoiltCall = call;
        untilSpoilt.set(nth);
    }

    boolean hasSpoilt() {
        return untilSpoilt.get() <= 0;
    }

    /** Lets this many more writes reach the adapter, and reports none of them as complete, as when a cable is pulled. */
    void cutAfter(int writes) {
        writesToPass.set(writes);
        hiding = true;
    }

    /** Makes the link that has been cut fail. The next one works. */
    void breakCutLink() {
        breaking = true;
    }

    /** Makes it a transport that cannot tell which writes it has stored. */
    void stopCounting() {
        counting = false;
    }

    void refuseLinks(boolean refuse) {
        refusing = refuse;
    }

    /** Says whether the transport promised to signal its news, and has been left alone for this long since. */
    boolean hasSleptFor(Duration time) {
        return armed && System.nanoTime() - armedAtNs > time.toNanos();
    }

    /** Runs an action while the rank makes no progress at all, as if it had no CPU. */
    void whileFrozen(Runnable action) {
        freezing = true;
        try {
            Await.until("the rank's progress has stopped", () -> frozen);
            action.run();
        } finally {
            freezing = false;
        }
    }

    private Object wrap(Object real, Class<?> type) {
        return Proxy.newProxyInstance(
                type.getClassLoader(),
                new Class<?>[] {type},
                (proxy, method, arguments) ->
                        method.getName().equals("equals") ? proxy == arguments[0] : forward(real, method, arguments));
    }

    private Object forward(Object real, Method method, Object[] arguments) throws Throwable {
        String call = method.getName();
        if (freezing && call.equals("poll")) {
            frozen = true;
            Await.until("the rank may go on", () -> !freezing);
            frozen = false;
        }
        if (hiding && method.getDeclaringClass() == TransferQueue.class) {
            if (call.equals("write") && writesToPass.getAndDecrement() <= 0) {
                return null;
            } else if (call.equals("completed")) {
                return 0L;
            } else if (call.equals("advance") && breaking) {
                throw new IOException(REFUSAL);
            } else if (call.equals("writesStored")) {
                hiding = false;
                breaking = false;
            }
        }
        if (!counting && call.equals("writesStored")) {
            return -1L;
        }
        if (refusing && call.equals("connect")) {
            throw new IOException(REFUSAL);
        }
        if (method.getDeclaringClass() == TransferQueue.class
                && call.equals(spoiltCall)
                && untilSpoilt.decrementAndGet() == 0) {
            int key = call.equals("fetchAndAdd") ? 2 : 3;
            arguments[key] = (long) arguments[key] ^ WRONG_BITS;
        }
        try {
            Object result = method.invoke(real, arguments);
            armedAtNs = System.nanoTime();
            armed = call.equals("arm") && result.equals(true);
            return result != null && WRAPPED.contains(method.getReturnType())
                    ? wrap(result, method.getReturnType())
                    : result;
        } catch (InvocationTargetException e) {
            throw e.getCause();
        }
    }

    @Override
    public void close() {
        registration.unregister();
    }
}
