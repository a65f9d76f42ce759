package dev.yonder.offload;

import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.internal.Factories;
import dev.yonder.internal.OffloadFactory;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.SortedSet;
import org.osgi.annotation.versioning.ProviderType;

/** A connection to the daemon that starts workers. Thread-safe. */
@ProviderType
public interface OffloadService extends AutoCloseable {
    /**
     * Connects to the service that the settings {@code offload.service} and {@code offload.keyFile} name. With none
     * set, the job's ranks on this machine share a local one, which starts now if need be and ends with the job.
     *
     * @param yonder the lease that owns it, and closes it if the program has not
     * @return the connection
     * @throws YonderException {@code INVALID_ARGUMENT} if only one of the settings is set; {@code NO_RESOURCES} if a
     *     local service cannot start
     */
    static OffloadService connect(Yonder yonder) {
        return Factories.of(yonder).factory(OffloadFactory.class).connect(yonder);
    }

    /**
     * {@return a new connection to a service that {@code yonder service} started}
     *
     * @param yonder the lease that owns it, and closes it if the program has not
     * @param address where the service listens
     * @param keyFile a copy of the service's key file
     * @throws YonderException {@code PROTOCOL_ERROR} if it has another key or wire version, and {@code PEER_FAILED} if
     *     it does not answer
     */
    static OffloadService connect(Yonder yonder, InetSocketAddress address, Path keyFile) {
        return Factories.of(yonder).factory(OffloadFactory.class).connect(yonder, address, keyFile);
    }

    /** {@return the plugins that a new worker can be started with, by name} */
    List<PluginInfo> plugins();

    /** {@return the CPUs that workers may use} */
    SortedSet<Integer> cpus();

    /** {@return how many workers may run at once} */
    int maxWorkers();

    /** {@return the running workers of every client, by id} */
    List<WorkerInfo> workers();

    /**
     * {@return the running workers of one group, by id}
     *
     * @param group as {@link Worker.Builder#group} gave it
     */
    default List<WorkerInfo> workers(long group) {
        return workers().stream().filter(worker -> worker.group() == group).toList();
    }

    /** {@return a builder of a worker, with the defaults} */
    Worker.Builder newWorker();

    /**
     * Ends a worker's process, whoever uses it. Its tasks fail with {@code PEER_FAILED}.
     *
     * @param id the worker's id in this service
     */
    void stopWorker(long id);

    /**
     * Closes the workers that were started through this connection. A second call does nothing.
     *
     * @throws YonderException once all are closed, what {@link Worker#close()} threw
     */
    @Override
    void close();
}
