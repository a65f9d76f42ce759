package dev.yonder.core.runtime;

import dev.yonder.core.Model;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;

/** The model services that are registered. Thread-safe. */
final class Models {
    private final List<Model> models = new CopyOnWriteArrayList<>();

    void add(Model model) {
        models.addFirst(model);
    }

    void remove(Model model) {
        models.remove(model);
    }

    <T> Optional<T> find(Class<T> type) {
        return models.stream().filter(type::isInstance).map(type::cast).findFirst();
    }
}
