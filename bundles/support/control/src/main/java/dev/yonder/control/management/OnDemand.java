package dev.yonder.control.management;

/**
 * An OSGi service of a container that starts some bundles only when they are first needed. It is registered before the core
 * starts. Each call returns once the bundles are active, starts none twice, and may throw a {@code YonderException}.
 * Thread-safe.
 */
public interface OnDemand {
    /** Starts the service and the backends of a model, such as {@code storage}. */
    void startModel(String model);

    /** Starts all remaining bundles. Called for a request that no active bundle answers. */
    void startAll();
}
