package dev.yonder.spi.dpu;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One call of a {@link DpuDriver}, as a job for the ring. */
public final class DpuJob {
    private final Consumer<DpuDriver> call;
    private final CompletableFuture<Boolean> ended = new CompletableFuture<>();
    private volatile @Nullable Supplier<YonderException> failure;

    /**
     * Takes the call, which keeps its own result.
     *
     * @param call runs once, on a thread that may block
     */
    public DpuJob(Consumer<DpuDriver> call) {
        this.call = call;
    }

    /** Makes the call. A failure is kept as text, since its stack trace would hold the driver's classes. */
    void run(DpuDriver driver) {
        try {
            call.accept(driver);
        } catch (DpuException e) {
            DpuError error = e.error();
            String detail = e.detail();
            int dpu = e.dpu().orElse(-1);
            String symbol = e.symbol().orElse(null);
            failure = () -> new DpuException(error, detail, dpu, symbol);
        } catch (YonderException e) {
            recordFailure(e.code(), String.valueOf(e.getMessage()));
        } catch (RuntimeException | Error e) {
            recordFailure(ErrorCode.DEVICE_FAILED, "the DPU backend threw " + e);
        } finally {
            ended.complete(true);
        }
    }

    private void recordFailure(ErrorCode code, String text) {
        failure = () -> new YonderException(code, text);
    }

    /** Waits for the driver to return from a job that has started, and throws what it threw, if anything. */
    public void join() {
        ended.join();
        Supplier<YonderException> thrown = failure;
        if (thrown != null) {
            throw thrown.get();
        }
    }
}
