package dev.yonder.core;

/**
 * An OSGi service that implements one model. It also implements the model's {@code Provider} interface, by which
 * {@link Communicator#provider} finds it.
 */
public interface Model {}
