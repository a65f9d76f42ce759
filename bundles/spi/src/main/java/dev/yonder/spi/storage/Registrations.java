package dev.yonder.spi.storage;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * What one open backend has made for each file or buffer: made on first use, and released when either of them closes. So a
 * backend that arrives late needs no list of what exists. Thread-safe; the two functions run one at a time.
 *
 * @param <R> the kind of resource
 * @param <H> the backend's handle for one
 */
public final class Registrations<R extends Resource, H> implements AutoCloseable {
    private final Map<Resource, H> handles = new ConcurrentHashMap<>();
    private final Function<R, H> register;
    private final Consumer<H> release;

    /**
     * Takes the functions that make and release a handle. If a registration fails, return a handle that records the
     * failure, so that it is tried only once.
     *
     * @param register makes a resource's handle, on the thread that first asks for it
     * @param release frees a handle, on the thread that closes
     */
    public Registrations(Function<R, H> register, Consumer<H> release) {
        this.register = register;
        this.release = release;
    }

    /**
     * {@return the handle of a resource that a running job uses}
     *
     * @param resource a job's file or memory
     */
    public H of(R resource) {
        H handle = handles.get(resource);
        return handle != null ? handle : add(resource);
    }

    private synchronized H add(R resource) {
        resource.holders.add(this);
        return handles.computeIfAbsent(resource, _ -> register.apply(resource));
    }

    synchronized void forget(Resource resource) {
        H handle = handles.remove(resource);
        try {
            if (handle != null) {
                release.accept(handle);
            }
        } finally {
            // Last, so that a resource's retirement waits for a release that another thread has begun.
            resource.holders.remove(this);
        }
    }

    /** Releases every handle, once no job runs. */
    @Override
    public synchronized void close() {
        handles.keySet().forEach(this::forget);
    }
}
