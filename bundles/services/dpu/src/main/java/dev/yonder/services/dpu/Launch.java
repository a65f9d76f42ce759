package dev.yonder.services.dpu;

import dev.yonder.dpu.Dpu;
import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuException;
import dev.yonder.dpu.DpuStatistics;
import dev.yonder.spi.dpu.DpuRun;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A launch on one rank. The job ends when its DPUs have stopped, and no thread waits for that. */
final class Launch extends RankJob implements DpuRun {
    private final Allocation allocation;
    private final List<SingleDpu> launchedDpus;
    private final boolean allowsParallel;
    // Guarded by the set's lock.
    private final Map<Integer, SingleDpu> unfinished = new HashMap<>();
    private final Map<Integer, DpuStatistics> counted = new HashMap<>();
    private boolean booted;

    Launch(Allocation allocation, AbstractGroup.Part part, boolean allowsParallel) {
        super(part.queue(), false);
        this.allocation = allocation;
        this.launchedDpus = part.dpus();
        this.allowsParallel = allowsParallel;
        launchedDpus.forEach(dpu -> unfinished.put(dpu.index(), dpu));
    }

    /** Returns whether the DPU has yet to finish this launch. Caller holds the set's lock. */
    boolean isUnfinishedOn(Dpu dpu) {
        return unfinished.containsKey(dpu.index());
    }

    @Override
    void run() {
        synchronized (queue.lock) {
            queue.running = this;
            if (!allowsParallel) {
                queue.blockers.add(this);
            }
        }
        allocation.runDriver(driver -> driver.launch(allocation.device, this));
        synchronized (queue.lock) {
            booted = true;
            endIfStopped();
        }
    }

    @Override
    public int rank() {
        return queue.rank;
    }

    @Override
    public List<Integer> dpus() {
        return launchedDpus.stream().map(Dpu::index).toList();
    }

    @Override
    public Object program(int dpu) {
        return allocation.programs.of(dpu).state;
    }

    @Override
    public boolean allowsParallel() {
        return allowsParallel;
    }

    @Override
    public boolean isCanceled() {
        return allocation.hasEnded();
    }

    @Override
    public void count(int dpu, DpuStatistics statistics) {
        synchronized (queue.lock) {
            counted.put(dpu, statistics);
        }
    }

    @Override
    public void finish(int dpu) {
        stopped(dpu, null);
    }

    @Override
    public void fail(int dpu, DpuError error, String detail) {
        stopped(dpu, new SingleDpu.LaunchFault(error, detail));
    }

    private void stopped(int index, SingleDpu.@Nullable LaunchFault lastFault) {
        synchronized (queue.lock) {
            SingleDpu dpu = unfinished.remove(index);
            if (dpu != null) {
                dpu.lastFault = lastFault;
                dpu.lastStatistics = counted.remove(index);
                allocation.pending.recordProgress(request());
                if (booted && unfinished.isEmpty()) {
                    // An exception that is made on the driver's thread would keep the driver's classes loaded.
                    allocation.threads.execute(this::endIfStopped);
                }
            }
        }
    }

    /** Ends the job if its DPUs have stopped or its set has ended. In an ended set, DPUs that wait for the host never stop. */
    void endIfStopped() {
        synchronized (queue.lock) {
            if (!booted) {
                return;
            }
            queue.setUnstopped(this, !unfinished.isEmpty());
            if (unfinished.isEmpty() || allocation.hasEnded()) {
                attempt(() -> {
                    allocation.checkOpen();
                    end(firstFault());
                });
            }
        }
    }

    private @Nullable DpuException firstFault() {
        List<DpuException> faults =
                launchedDpus.stream().flatMap(dpu -> dpu.fault().stream()).toList();
        if (faults.size() < 2) {
            return faults.isEmpty() ? null : faults.getFirst();
        }
        DpuException first = faults.getFirst();
        String detail = first.detail() + " (and " + (faults.size() - 1) + " more DPUs of its rank failed)";
        return new DpuException(first.error(), detail, first.dpu().orElse(-1), null);
    }
}
