package dev.yonder.offload;

import dev.yonder.ErrorCode;
import dev.yonder.Request;
import dev.yonder.YonderException;
import java.net.URL;
import java.nio.file.Path;
import java.util.List;
import org.osgi.annotation.versioning.ProviderType;

/**
 * This host's use of a worker: a JVM with its own Felix, in which plugins run. The process ends once its last client
 * has gone. If it dies first, its tasks fail with {@code PEER_FAILED}. Thread-safe.
 *
 * <p>A change of plugins returns once it has taken effect. A jar that is corrupt, unresolvable or fails to start throws
 * {@code INVALID_ARGUMENT} with the reason, and the old version keeps serving.
 */
@ProviderType
public interface Worker extends AutoCloseable {
    /** {@return its id, group and process} */
    WorkerInfo info();

    /** {@return the name of the transport that carries this host's commands now, such as {@code shm}} */
    String transport();

    /** {@return the plugins that serve now, by name} */
    List<PluginInfo> plugins();

    /**
     * {@return a client of a plugin, for commands that need no domain}
     *
     * @param name the plugin's name
     * @param version the version of its commands that the caller speaks
     * @throws YonderException {@code NOT_FOUND} if the worker has never had it, and {@code UNSUPPORTED} if it has
     *     another version
     */
    PluginClient plugin(String name, int version);

    /**
     * Installs and starts a plugin's jar, which is on this host. It also takes a library bundle that later plugins import.
     *
     * @param jar a plugin's bundle, of at most 32 MiB; read during the call
     */
    default void install(Path jar) {
        install(urlOf(jar));
    }

    /**
     * Installs and starts a plugin's jar from a resource of the program or its bundle.
     *
     * @param jar a plugin's bundle, of at most 32 MiB; read during the call
     */
    void install(URL jar);

    /**
     * Replaces the plugin that the jar holds. Commands in flight finish, and later ones wait for the successor.
     *
     * @param jar a plugin's bundle, of at most 32 MiB; read during the call
     */
    default void update(Path jar) {
        update(urlOf(jar));
    }

    /**
     * As {@link #update(Path)}, from a resource.
     *
     * @param jar a plugin's bundle, of at most 32 MiB; read during the call
     */
    void update(URL jar);

    /**
     * Updates a plugin to its own code, in a new class loader.
     *
     * @param plugin the plugin's name
     * @throws YonderException {@code NOT_FOUND} if no such plugin serves
     */
    void reload(String plugin);

    /**
     * Uninstalls a plugin. Later commands wait {@code core.grace} for a successor, and then fail with
     * {@code NO_BACKEND}.
     *
     * @param plugin the plugin's name
     * @throws YonderException {@code NOT_FOUND} if no such plugin serves
     */
    void uninstall(String plugin);

    /**
     * Refuses new commands, waits for those in flight however long they take, and closes.
     *
     * @return the request, which ends when it is closed
     * @throws YonderException {@code IN_USE} while it is a member of one of this host's domains that is not idle
     */
    Request<Void> stopAsync();

    /** As {@link #stopAsync()}, and waits as {@link Request#await()} does. */
    default void stop() {
        stopAsync().await();
    }

    /**
     * Refuses new commands, finishes those in flight, and releases the worker. When none has ended for {@code
     * core.grace}, and no plugin is at work on one within {@code offload.timeout}, the rest fail with {@code CLOSED}. A
     * second call does nothing.
     *
     * @throws YonderException once it is closed, naming the commands that got no answer from their plugin
     */
    @Override
    void close();

    /** Releases the worker now, and reports no loss. Commands in flight fail with {@code CLOSED}. */
    void abandon();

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
         * Chooses its id, 0 or more; by default it gets a fresh one. If that worker runs, this host joins it: its
         * group, CPUs, environment, JVM options and settings stay as they are, and it gains the plugins that it lacks.
         *
         * @param id unique in the service
         * @return this builder
         */
        Builder id(long id);

        /**
         * Puts it in a group, by which workers can be listed; by default 0.
         *
         * @param group any number
         * @return this builder
         */
        Builder group(long group);

        /**
         * Adds plugins from {@link OffloadService#plugins()}; by default it has none.
         *
         * @param names the plugins' names
         * @return this builder
         */
        Builder plugins(String... names);

        /**
         * Confines it to some of {@link OffloadService#cpus()}; by default it has them all.
         *
         * @param cpus one or more CPU numbers
         * @return this builder
         */
        Builder cpus(int... cpus);

        /**
         * Adds a variable to its environment, which is otherwise the service's.
         *
         * @param name the variable's name
         * @param value its text
         * @return this builder
         */
        Builder environment(String name, String value);

        /**
         * Adds an option for its JVM, after the service's own.
         *
         * @param option such as {@code -Xmx4g}
         * @return this builder
         */
        Builder jvmOption(String option);

        /**
         * Gives it a setting, such as {@code deploy.dir} or a plugin's own.
         *
         * @param key the setting's name, such as {@code core.timeout}
         * @param value its text
         * @return this builder
         */
        Builder set(String key, String value);

        /**
         * Limits one host's commands in flight to it, outside domains and in each, from 1 to 65,536; by default 1,024.
         *
         * @param count the limit
         * @return this builder
         */
        Builder maxTasks(int count);

        /**
         * Starts or joins it, and waits until it takes commands.
         *
         * @return the worker, for the caller to close
         * @throws YonderException {@code LIMIT_EXCEEDED} if the service is full, and {@code NOT_FOUND} for an unknown
         *     plugin
         */
        Worker start();

        /** {@return the request for a worker that this call starts as {@link #start()} does, without waiting} */
        Request<Worker> startAsync();
    }
}
