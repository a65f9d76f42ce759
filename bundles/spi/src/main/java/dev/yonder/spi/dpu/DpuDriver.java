package dev.yonder.spi.dpu;

import dev.yonder.YonderException;
import dev.yonder.dpu.DpuSet;
import dev.yonder.dpu.DpuSymbol;
import java.util.List;
import java.util.Optional;
import org.osgi.annotation.versioning.ConsumerType;

/**
 * A device, without the queues, callbacks, prepared buffers and FIFOs that the service adds. The service has checked
 * ranges, and makes one call at a time for each rank. Only a parallel transfer and {@link #symbol} can be called while
 * a DPU runs.
 *
 * <p>Every method but {@link #close()} is called on a thread of the {@link DriverRunner}, without the progress lock.
 * Calls for different ranks may be concurrent. They may block for as long as their own work takes, and fail with a
 * {@link YonderException}.
 *
 * <p>The next call may go to a newer version of the driver. So whatever it must remember goes in a {@code state} object
 * of the JDK's, the API's or the SPI's classes, which the service keeps. DPUs are named by their index in their set.
 */
@ConsumerType
public interface DpuDriver {
    /**
     * Allocates DPUs or whole ranks; the count is positive or {@link DpuSet#ALL}. Other sets of this backend hold the
     * rest.
     *
     * @param count how many
     * @param wholeRanks whether the count is of ranks
     * @param profile the program's, without a {@code backend} key that only selects this backend
     * @param others this backend's sets that have not been freed
     * @return the DPUs
     */
    Device allocate(int count, boolean wholeRanks, DpuProfile profile, List<Device> others);

    /**
     * Frees them; by default, by closing their resources.
     *
     * @param device what {@link #allocate} gave, in this version of the driver or an earlier one
     */
    default void free(Device device) {
        device.closeResources();
    }

    /**
     * Loads a program on one DPU, one rank or the whole set, and returns its state.
     *
     * @param device what {@link #allocate} gave, in this version of the driver or an earlier one
     * @param dpus their indexes in the set
     * @param image the program; a kind that the driver cannot run is {@code ELF_INVALID_FILE}
     * @return the state, which comes back in {@link #symbol} and {@link DpuRun#program}
     */
    Object load(Device device, List<Integer> dpus, ProgramImage image);

    /**
     * Looks up a symbol in a program that some DPU still has.
     *
     * @param device what {@link #allocate} gave, in this version of the driver or an earlier one
     * @param program what {@link #load} gave
     * @param name the symbol's name
     * @return the symbol, or nothing if the host may reach none of that name
     */
    Optional<DpuSymbol> symbol(Device device, Object program, String name);

    /**
     * Moves data.
     *
     * @param device what {@link #allocate} gave, in this version of the driver or an earlier one
     * @param transfer must be complete when this returns; its buffers belong to the program, and must not be used
     *     afterwards
     */
    void transfer(Device device, Transfer transfer);

    /**
     * Boots one DPU or one rank, and returns. The driver ends the run later, even if it has been closed by then.
     *
     * @param device what {@link #allocate} gave, in this version of the driver or an earlier one
     * @param run the DPUs, and the callbacks that report each one's stop
     */
    void launch(Device device, DpuRun run);

    /**
     * {@return what a DPU's last launch printed}
     *
     * @param device what {@link #allocate} gave, in this version of the driver or an earlier one
     * @param dpu its index in the set
     */
    String log(Device device, int dpu);

    /** Called when no more calls will start. The caller holds the progress lock, so it must not block. */
    default void close() {}
}
