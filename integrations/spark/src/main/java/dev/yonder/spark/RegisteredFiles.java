package dev.yonder.spark;

import dev.yonder.Yonder;
import dev.yonder.handle.Handle;
import dev.yonder.handle.Registration;
import java.io.File;
import java.util.HashMap;
import java.util.Map;

/** The data files of which other executors have been given a handle, by shuffle. A registration holds no descriptor. Thread-safe. */
final class RegisteredFiles {
    private final Map<Integer, Map<File, Registration>> shuffles = new HashMap<>();

    synchronized Handle handleOf(Yonder yonder, int shuffleId, File file) {
        Registration registration = shuffles.getOrDefault(shuffleId, Map.of()).get(file);
        if (registration == null) {
            registration = Registration.ofFile(yonder, file.toPath());
            shuffles.computeIfAbsent(shuffleId, _ -> new HashMap<>()).put(file, registration);
        }
        return registration.handle();
    }

    /** Unregisters a shuffle's files, which have been deleted and so cannot be registered again. */
    void release(int shuffleId) {
        Map<File, Registration> released;
        synchronized (this) {
            released = shuffles.remove(shuffleId);
        }
        if (released != null) {
            released.values().forEach(Registration::abandon);
        }
    }

    synchronized int count() {
        return shuffles.values().stream().mapToInt(Map::size).sum();
    }
}
