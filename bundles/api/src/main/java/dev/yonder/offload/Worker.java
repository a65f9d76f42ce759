package dev.yonder.offload;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.YonderException;
import java.net.URL;
import java.nio.file.Path;
import java.util.List;
import org.osgi.annotation.versioning.ProviderType;

/**
 * This host's use of a worker: a JVM with its own Felix, in which plugins run. The process ends once its last client has
 * gone. If it dies first, its tasks fail with {@code PEER_FAILED}. Thread-safe.
 *
 * <p>A change of plugins returns once it holds. A jar that is corrupt, unresolvable or fails to start throws {@code
 * INVALID_ARGUMENT} with the reason, and the old version keeps serving.
 */
@ProviderType
public interface Worker extends AutoCloseable {
    /** Returns its id, group and process. */
    WorkerInfo info();

    /** Names the transport that carries this host's commands now. */
    String transport();

    /** Returns the plugins that serve now, by name. */
    List<PluginInfo> plugins();

    /**
     * Returns the way to a plugin, for commands that need no domain.
     *
     * @throws YonderException {@code NOT_FOUND} if the worker has never had it, and {@code UNSUPPORTED} if it has another version
     */
    PluginClient plugin(String name, int version);

    /** Installs and starts a plugin's jar, which is on this host. */
    default void install(Path jar) {
        install(urlOf(jar));
    }

    /** Installs and starts a plugin's jar from a resource of the program or its bundle. */
    void install(URL jar);

    /** Replaces the plugin that the jar holds. Commands in flight finish, and later ones wait for the successor. */
    default void update(Path jar) {
        update(urlOf(jar));
    }

    /** As {@link #update(Path)}, from a resource. */
    void update(URL jar);

    /** Updates a plugin to its own code, in a new class loader. */
    void reload(String plugin);

    /** Uninstalls a plugin. Later commands wait {@code core.grace} for a successor, and then fail with {@code NO_BACKEND}. */
    void uninstall(String plugin);

    /**
     * Refuses new commands, waits for those in flight, and closes.
     *
     * @throws YonderException {@code IN_USE} while it is a member of one of this host's domains that is not idle
     */
    Request<Void> stopAsync();

    /** As {@link #stopAsync()}, and waits as {@link Request#await()} does. */
    default void stop() {
        stopAsync().await();
    }

    /** Lets go of the worker now. Commands in flight fail with {@code CLOSED}. A second call does nothing. */
    @Override
    void close();

    private static URL urlOf(Path jar) {
        try {
            return jar.toUri().toURL();
        } catch (java.net.MalformedURLException e) {
            throw new YonderException(ErrorCode.INVALID_ARGUMENT, "cannot read " + jar + ": " + e.getMessage());
        }
    }

    /** Describes a worker. Not thread-safe. */
    @ProviderType
    interface Builder {
        /**
         * Chooses its id, 0 or more; by default it gets a fresh one. If that worker runs, this host joins it: its group,
         * CPUs, environment and settings stay as they are, and it gains the plugins that it lacks.
         */
        Builder id(long id);

        /** Puts it in a group, by which workers can be listed; by default 0. */
        Builder group(long group);

        /** Adds plugins from {@link OffloadService#plugins()}; by default it has none. */
        Builder plugins(String... names);

        /** Confines it to some of {@link OffloadService#cpus()}; by default it has them all. */
        Builder cpus(int... cpus);

        /** Adds a variable to its environment, which is otherwise the service's. */
        Builder environment(String name, String value);

        /** Gives it a setting, such as {@code deploy.dir} or a plugin's own. */
        Builder set(String key, String value);

        /** Limits one host's commands in flight to it, outside domains and in each, from 1 to 65,536; by default 1,024. */
        Builder maxTasks(int count);

        /**
         * Starts or joins it, and waits until it takes commands.
         *
         * @throws YonderException {@code LIMIT_EXCEEDED} if the service is full, and {@code NOT_FOUND} for an unknown plugin
         */
        Worker start();

        /** As {@link #start()}, without waiting. */
        Request<Worker> startAsync();
    }
}
