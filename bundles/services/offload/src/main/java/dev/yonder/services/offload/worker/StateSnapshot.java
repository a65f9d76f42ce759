package dev.yonder.services.offload.worker;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import java.lang.reflect.Array;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * The contents of the arrays, collections, maps and atomics in a plugin's state, at any depth. The successor gets the original
 * objects, so if it is refused, its changes are undone in place. Not thread-safe.
 */
final class StateSnapshot {
    private final Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());
    private final Deque<Object> unvisited = new ArrayDeque<>();

    /** Sets, queues and maps are restored last, inner ones first, because their order depends on their elements' contents. */
    private final Deque<Runnable> undoSteps = new ArrayDeque<>();

    private final Deque<Runnable> lateUndoSteps = new ArrayDeque<>();

    private StateSnapshot() {}

    /** Throws if the state cannot be read, or the heap has no room for its copy. */
    static StateSnapshot of(@Nullable Object state) {
        try {
            StateSnapshot snapshot = new StateSnapshot();
            snapshot.follow(state);
            while (!snapshot.unvisited.isEmpty()) {
                snapshot.save(snapshot.unvisited.pop());
            }
            return snapshot;
        } catch (OutOfMemoryError | RuntimeException e) {
            throw new YonderException(
                    e instanceof Error ? ErrorCode.NO_RESOURCES : ErrorCode.HANDLER_FAILED,
                    "the state that was handed over cannot be saved: " + e);
        }
    }

    private void follow(@Nullable Object part) {
        if (part != null && !(part instanceof String) && seen.add(part)) {
            unvisited.push(part);
        }
    }

    private @Nullable Object[] followAll(@Nullable Object[] parts) {
        for (Object part : parts) {
            follow(part);
        }
        return parts;
    }

    @SuppressWarnings("unchecked") // Each container gets back only what it held.
    private void save(Object part) {
        switch (part) {
            case Map<?, ?> map -> {
                @Nullable Object[] saved = followAll(keysAndValues(map));
                lateUndoSteps.push(() -> refill((Map<@Nullable Object, @Nullable Object>) map, saved));
            }
            case Collection<?> collection -> {
                @Nullable Object[] saved = followAll(collection.toArray());
                (collection instanceof List ? undoSteps : lateUndoSteps)
                        .push(() -> refill((Collection<@Nullable Object>) collection, saved));
            }
            case AtomicReference<?> cell -> {
                Object saved = cell.get();
                follow(saved);
                undoSteps.push(() -> ((AtomicReference<@Nullable Object>) cell).set(saved));
            }
            case AtomicLong cell -> saveValue(cell.get(), cell::set);
            case AtomicInteger cell -> saveValue(cell.get(), cell::set);
            case AtomicBoolean cell -> saveValue(cell.get(), cell::set);
            case Map.Entry<?, ?> entry -> {
                follow(entry.getKey());
                follow(entry.getValue());
            }
            case Optional<?> optional -> optional.ifPresent(this::follow);
            case Object array when array.getClass().isArray() -> saveArray(array);
            default -> {}
        }
    }

    private <T> void saveValue(T value, Consumer<T> setter) {
        undoSteps.push(() -> setter.accept(value));
    }

    private void saveArray(Object array) {
        int length = Array.getLength(array);
        Object saved = Array.newInstance(array.getClass().getComponentType(), length);
        System.arraycopy(array, 0, saved, 0, length);
        undoSteps.push(() -> System.arraycopy(saved, 0, array, 0, length));
        if (saved instanceof Object[] parts) {
            followAll(parts);
        }
    }

    private static @Nullable Object[] keysAndValues(Map<?, ?> map) {
        Stream.Builder<@Nullable Object> all = Stream.builder();
        map.forEach((key, value) -> all.add(key).add(value));
        return all.build().toArray();
    }

    private static boolean areSame(@Nullable Object[] now, @Nullable Object[] saved) {
        return now.length == saved.length && IntStream.range(0, now.length).allMatch(i -> now[i] == saved[i]);
    }

    private static void refill(Map<@Nullable Object, @Nullable Object> map, @Nullable Object[] saved) {
        if (!areSame(keysAndValues(map), saved)) {
            map.clear();
            for (int i = 0; i < saved.length; i += 2) {
                map.put(saved[i], saved[i + 1]);
            }
        }
    }

    private static void refill(Collection<@Nullable Object> collection, @Nullable Object[] saved) {
        if (areSame(collection.toArray(), saved)) {
            return;
        }
        if (collection instanceof List<@Nullable Object> list && list.size() == saved.length) {
            // The list may have a fixed size.
            Iterator<?> elements = Arrays.asList(saved).iterator();
            list.replaceAll(_ -> elements.next());
            return;
        }
        if (saved.length > 0 && !(collection instanceof Queue)) {
            // A view of a map throws here, before the clearing would empty that map.
            collection.add(saved[0]);
        }
        collection.clear();
        collection.addAll(Arrays.asList(saved));
    }

    /** Restores the contents of each container that has changed. */
    void restore() {
        Stream.concat(undoSteps.stream(), lateUndoSteps.stream()).forEach(step -> {
            try {
                step.run();
            } catch (RuntimeException e) {
                LoggerFactory.getLogger(StateSnapshot.class)
                        .warn("a view in a plugin's state cannot be put back after a refused update: {}", e.toString());
            }
        });
    }
}
