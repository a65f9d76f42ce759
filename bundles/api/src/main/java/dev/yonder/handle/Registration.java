package dev.yonder.handle;

import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.internal.Factories;
import dev.yonder.internal.HandleFactory;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import org.osgi.annotation.versioning.ProviderType;

/**
 * The owner's side of a {@link Handle}. Making and closing one are local; the lease
 * closes it if the program has not.
 */
@ProviderType
public interface Registration extends Functions, AutoCloseable {
    /**
     * Registers the caller's segment, which may be heap, native or read-only but not confined, and should outlive the
     * registration. Functions may be added for tagged requests.
     *
     * @param yonder the lease that owns it, and closes it if the program has not
     * @param memory still the caller's; peers may change it until the registration closes
     * @return the registration
     * @throws YonderException {@code INVALID_ARGUMENT} for confined memory; {@code CLOSED} if its arena or the lease
     *     has closed
     */
    static Registration over(Yonder yonder, MemorySegment memory) {
        return Factories.of(yonder)
                .factory(HandleFactory.class)
                .register(yonder, Objects.requireNonNull(memory, "memory"));
    }

    /**
     * Registers new, zero-filled native memory, which lasts until the registration closes. Members on this host reach it by load and
     * store, and others by RDMA where there is any.
     *
     * @param yonder the lease that owns it, and closes it if the program has not
     * @param byteSize 0 or more
     * @return the registration
     * @throws YonderException {@code NO_RESOURCES} if the machine has no room
     */
    static Registration allocate(Yonder yonder, long byteSize) {
        return Factories.of(yonder).factory(HandleFactory.class).allocate(yonder, byteSize);
    }

    /**
     * Registers a file as it is now, for gets. It is opened for each, which fails with {@code NOT_FOUND} once the file has been
     * changed, replaced or deleted.
     *
     * @param yonder the lease that owns it, and closes it if the program has not
     * @param file a regular file of the default file system
     * @return the registration
     * @throws YonderException {@code IO_FAILED} if it cannot be opened; {@code INVALID_ARGUMENT} if it is no such file
     */
    static Registration ofFile(Yonder yonder, Path file) {
        return Factories.of(yonder)
                .factory(HandleFactory.class)
                .registerFile(yonder, Objects.requireNonNull(file, "file"));
    }

    /**
     * {@return a new registration of a handle with no memory} Add its functions before passing it on.
     *
     * @param yonder the lease that owns it, and closes it if the program has not
     */
    static Registration ofFunctions(Yonder yonder) {
        return Factories.of(yonder).factory(HandleFactory.class).register(yonder, null);
    }

    /** {@return the raw, untagged handle} */
    Handle handle();

    /**
     * {@return the registered memory}
     *
     * @throws YonderException {@code UNSUPPORTED} for a file, or for functions alone
     */
    MemorySegment memory();

    /**
     * Takes the oldest notice. One origin's come in the order in which its requests succeeded.
     *
     * @param timeout how long to wait for one; zero or less does not wait
     * @return the notice, or nothing after the timeout
     * @throws YonderException {@code CLOSED} once the registration has closed and no notice is left; {@code INTERRUPTED}
     */
    Optional<Notice> awaitNotice(Duration timeout);

    /**
     * Unregisters. Later requests fail with {@code NOT_FOUND}, and those that have arrived are run first. When none has
     * ended for {@code core.grace}, the rest are abandoned as by {@link #abandon()}. Once this returns or throws, no
     * peer reads or changes the memory, and no function starts. A second call does nothing.
     *
     * <p>A function may call it, and its own request goes on. If that is a put, its origin's later puts cannot run, and
     * are abandoned.
     *
     * @throws YonderException naming the requests that were abandoned, or whose binding was closed before they ran:
     *     {@code OUTCOME_UNKNOWN} if a function was running, and otherwise {@code CLOSED}
     */
    @Override
    void close();

    /**
     * Unregisters without running the requests that wait, which fail with {@code NOT_FOUND}, and reports no loss. Running
     * functions get a second to return; then they are interrupted, and their requests fail with {@code OUTCOME_UNKNOWN}.
     */
    void abandon();
}
