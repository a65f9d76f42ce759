package dev.yonder.internal;

/** An OSGi service that implements one model. {@link Factories} finds it by the model's factory interface, which it implements too. */
public interface Model {}
