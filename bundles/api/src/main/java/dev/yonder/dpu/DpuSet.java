package dev.yonder.dpu;

import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.internal.DpuFactory;
import dev.yonder.internal.Factories;
import org.osgi.annotation.versioning.ProviderType;

/**
 * DPUs that one allocation gave. They belong to this process, and to the lease that allocated them.
 *
 * <p>A profile is UPMEM's: {@code key=value} pairs between commas, or empty. {@code backend=soft} asks for the software device,
 * and {@code backend=hw} or {@code backend=simulator} for UPMEM's library. Otherwise the best backend that can run serves.
 */
@ProviderType
public interface DpuSet extends DpuGroup, AutoCloseable {
    /** As a count: all that are free. */
    int ALL = -1;

    /**
     * Allocates so many DPUs, or {@link #ALL}, with the default profile.
     *
     * @param yonder the lease that owns it, and closes it if the program has not
     * @param dpus 1 or more, or {@link #ALL}
     * @return the set, with no program
     * @throws YonderException {@code NO_RESOURCES} if not so many are free; {@code INVALID_ARGUMENT} for a bad profile;
     *     {@code NO_BACKEND} if none can run
     */
    static DpuSet allocate(Yonder yonder, int dpus) {
        return allocate(yonder, dpus, "");
    }

    /**
     * Allocates so many DPUs, or {@link #ALL}. The rest of their last rank is of no use to other sets.
     *
     * @param yonder the lease that owns it, and closes it if the program has not
     * @param dpus 1 or more, or {@link #ALL}
     * @param profile {@code key=value} pairs between commas, or empty
     * @return the set, with no program
     * @throws YonderException {@code NO_RESOURCES} if not so many are free; {@code INVALID_ARGUMENT} for a bad profile;
     *     {@code NO_BACKEND} if none can run
     */
    static DpuSet allocate(Yonder yonder, int dpus, String profile) {
        return Factories.of(yonder).factory(DpuFactory.class).allocate(yonder, dpus, false, profile);
    }

    /**
     * Allocates so many whole ranks of DPUs, or {@link #ALL}, with the default profile.
     *
     * @param yonder the lease that owns it, and closes it if the program has not
     * @param ranks 1 or more, or {@link #ALL}
     * @return the set, with no program
     * @throws YonderException {@code NO_RESOURCES} if not so many are free; {@code INVALID_ARGUMENT} for a bad profile;
     *     {@code NO_BACKEND} if none can run
     */
    static DpuSet allocateRanks(Yonder yonder, int ranks) {
        return allocateRanks(yonder, ranks, "");
    }

    /**
     * Allocates so many whole ranks of DPUs, or {@link #ALL}.
     *
     * @param yonder the lease that owns it, and closes it if the program has not
     * @param ranks 1 or more, or {@link #ALL}
     * @param profile {@code key=value} pairs between commas, or empty
     * @return the set, with no program
     * @throws YonderException {@code NO_RESOURCES} if not so many are free; {@code INVALID_ARGUMENT} for a bad profile;
     *     {@code NO_BACKEND} if none can run
     */
    static DpuSet allocateRanks(Yonder yonder, int ranks, String profile) {
        return Factories.of(yonder).factory(DpuFactory.class).allocate(yonder, ranks, true, profile);
    }

    /** {@return the name of the backend that holds it, such as {@code soft} or {@code upmem}} */
    String backend();

    /**
     * Finishes the queued transfers, launches and callbacks, and frees the DPUs. Meanwhile only those callbacks may
     * queue more jobs; other calls throw {@code CLOSED}. It waits through interrupts, and times out when no job has
     * ended and no DPU has stopped for {@code core.timeout}. So {@link #sync()} first if one job may take longer, and
     * {@link #abandon()} a program that never ends by itself. Whatever it throws, the set is closed.
     *
     * <p>A call that overlaps this one waits for it and ends as it does, unless a callback of the set makes it. A later
     * call does nothing.
     *
     * @throws YonderException {@code TIMEOUT} with the count of the jobs that it abandoned, or {@code WRONG_STATE}
     *     likewise in a blocking callback, which cannot wait for any; otherwise the first failure that has not been
     *     reported, or that failed a job of the calling thread and was reported only to other threads
     */
    @Override
    void close();

    /**
     * Abandons the work, and frees the DPUs. Jobs that have not started fail with {@code CLOSED}, programs are stopped,
     * and no failure is reported but by its request. A later {@code abandon} or {@link #close()} does nothing.
     *
     * @throws YonderException {@code TIMEOUT} if a job or a program does not stop within {@code core.timeout}; the DPUs
     *     are freed when it does
     */
    void abandon();
}
