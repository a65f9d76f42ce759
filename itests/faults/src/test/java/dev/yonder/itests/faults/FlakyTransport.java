package dev.yonder.itests.faults;

import dev.yonder.harness.Rank;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Set;
import org.osgi.framework.Bundle;
import org.osgi.framework.ServiceRegistration;

/**
 * A second copy of a rank's TCP transport that outranks the others and can be made to fail for good. It is built from
 * proxies because the SPI's classes live inside the rank's framework.
 */
final class FlakyTransport implements AutoCloseable {
    static final String NAME = "flaky";
    static final String REASON = "the cable was pulled";

    private static final String TRANSPORT = "dev.yonder.spi.transport.Transport";

    private final ServiceRegistration<?> registration;
    private volatile Set<String> failing = Set.of();

    FlakyTransport(Rank rank) throws ClassNotFoundException {
        Bundle tcp = Bundles.transport(rank, "tcp");
        Object real = tcp.getBundleContext().getService(tcp.getRegisteredServices()[0]);
        registration = tcp.getBundleContext().registerService(TRANSPORT, wrap(real, tcp.loadClass(TRANSPORT)), null);
    }

    void fail() {
        failing = Set.of("connect", "read", "write");
    }

    /** Makes it fail in a way that the core logs as it makes progress, and that breaks no link. */
    void failToDisarm() {
        failing = Set.of("disarm");
    }

    private Object wrap(Object real, Class<?> type) {
        return Proxy.newProxyInstance(
                type.getClassLoader(), new Class<?>[] {type}, (proxy, method, arguments) -> switch (method.getName()) {
                    case "name" -> NAME;
                    case "priority" -> 1000;
                    case "equals" -> proxy == arguments[0];
                    default -> forward(real, method, arguments);
                });
    }

    private Object forward(Object real, Method method, Object[] arguments) throws Throwable {
        if (failing.contains(method.getName())) {
            throw new IOException(REASON);
        }
        try {
            Object result = method.invoke(real, arguments);
            Class<?> type = method.getReturnType();
            return result != null && type.getName().startsWith("dev.yonder.spi.transport.")
                    ? wrap(result, type)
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
