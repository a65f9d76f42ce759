package dev.yonder.core.runtime;

import dev.yonder.internal.Model;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;

/** The model services that are registered. Thread-safe. */
final class Models {
    private final List<Model> models = new CopyOnWriteArrayList<>();

    private final Consumer<String> starter;

    /** The starter takes a model's name, and returns once the container has started what it has of that model. */
    Models(Consumer<String> starter) {
        this.starter = starter;
    }

    /** Returns the name of the model that a factory belongs to, such as {@code storage}. */
    static String nameOf(Class<?> factory) {
        return factory.getSimpleName().replace("Factory", "").toLowerCase(Locale.ROOT);
    }

    void startIfAbsent(Class<?> factory) {
        if (find(factory).isEmpty()) {
            starter.accept(nameOf(factory));
        }
    }

    void add(Model model) {
        models.addFirst(model);
    }

    void remove(Model model) {
        models.remove(model);
    }

    <T> Optional<T> find(Class<T> type) {
        for (Model model : models) {
            if (type.isInstance(model)) {
                return Optional.of(type.cast(model));
            }
        }
        return Optional.empty();
    }
}
