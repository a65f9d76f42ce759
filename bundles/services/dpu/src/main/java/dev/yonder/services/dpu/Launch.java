package dev.yonder.services.dpu;

import dev.yonder.dpu.Dpu;
import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuException;
import dev.yonder.spi.dpu.DpuRun;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A launch on one rank. It stays open until its DPUs have stopped, long after the job that booted them. */
final class Launch extends Step implements DpuRun {
    private final Allocation allocation;

    private final List<SingleDpu> members;
    private final boolean allowsParallel;
    // Under the set's lock.
    private final Map<Integer, SingleDpu> unfinished = new HashMap<>();
    private boolean booted;

    Launch(Allocation allocation, AbstractGroup.Part part, boolean allowsParallel) {
        super(part.queue(), false);
        this.allocation = allocation;

        this.members = part.dpus();
        this.allowsParallel = allowsParallel;
        members.forEach(dpu -> unfinished.put(dpu.index(), dpu));
    }

    /** Under the set's lock. */
    boolean concerns(Dpu dpu) {
        return unfinished.containsKey(dpu.index());
    }

    @Override
    void run() {
        synchronized (queue.lock) {
            queue.markRunning(this);
        }
        allocation.tell(driver -> driver.launch(allocation.device, this));
        synchronized (queue.lock) {
            booted = true;
            settle();
        }
    }

    @Override
    public int rank() {
        return queue.rank;
    }

    @Override
    public List<Integer> dpus() {
        return members.stream().map(Dpu::index).toList();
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
    public void finish(int dpu) {
        stopped(dpu, null);
    }

    @Override
    public void fail(int dpu, DpuError error, String detail) {
        stopped(dpu, new SingleDpu.Mishap(error, detail));
    }

    private void stopped(int index, SingleDpu.@Nullable Mishap mishap) {
        synchronized (queue.lock) {
            SingleDpu dpu = unfinished.remove(index);
            if (dpu != null) {
                dpu.mishap = mishap;
                allocation.backlog.noteProgress(work());
                if (booted && unfinished.isEmpty()) {
                    // An exception made on the driver's thread would hold its classes.
                    allocation.threads.execute(this::settle);
                }
            }
        }
    }

    /** Ends it once its DPUs have stopped, or its set has ended: DPUs that wait for the host may then never stop. */
    void settle() {
        synchronized (queue.lock) {
            if (!booted) {
                return;
            }
            queue.setOnDpus(this, !unfinished.isEmpty());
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
                members.stream().flatMap(dpu -> dpu.fault().stream()).toList();
        if (faults.size() < 2) {
            return faults.isEmpty() ? null : faults.getFirst();
        }
        DpuException first = faults.getFirst();
        return new DpuException(
                first.error(),
                first.detail() + " (and " + (faults.size() - 1) + " more DPUs of its rank failed)",
                first.dpu().orElse(-1),
                null);
    }
}
