package dev.yonder.services.dpu;

import dev.yonder.dpu.Dpu;
import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuException;
import dev.yonder.dpu.DpuProgram;
import dev.yonder.dpu.DpuSymbol;
import dev.yonder.spi.dpu.ProgramImage;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Tracks which program each DPU of a set has. Thread-safe. */
final class Programs {
    private final Allocation allocation;
    private final AtomicReferenceArray<@Nullable Loaded> byDpu;

    /** The program from one call of {@code load}. */
    final class Loaded implements DpuProgram {
        final Object state;
        private final Map<String, DpuSymbol> symbols = new ConcurrentHashMap<>();
        /** The number of DPUs that have this program. The writer holds the program lock. */
        private final AtomicInteger users = new AtomicInteger();

        private Loaded(Object state) {
            this.state = state;
        }

        @Override
        public DpuSymbol symbol(String name) {
            checkLoaded(name);
            DpuSymbol symbol = symbols.get(name);
            if (symbol == null) {
                synchronized (allocation.programLock) {
                    checkLoaded(name);
                    symbol = allocation
                            .callDriver(driver -> driver.symbol(allocation.device, state, name))
                            .orElseThrow(() -> new DpuException(
                                    DpuError.UNKNOWN_SYMBOL, "the program shows the host no such symbol", -1, name));
                }
                symbols.put(name, symbol);
            }
            return symbol;
        }

        private void checkLoaded(String name) {
            allocation.checkOpen();
            if (users.get() == 0) {
                throw new DpuException(DpuError.NO_PROGRAM_LOADED, "no DPU has this program any more", -1, name);
            }
        }
    }

    Programs(Allocation allocation, int dpuCount) {
        this.allocation = allocation;
        byDpu = new AtomicReferenceArray<>(dpuCount);
    }

    /** Loads all the ranks with one driver call, because libdpu treats each load as a different program. */
    DpuProgram load(AbstractGroup group, ProgramImage image) {
        List<Integer> dpus = group.dpus().stream().map(Dpu::index).toList();
        AtomicReference<Loaded> loaded = new AtomicReference<>();
        Consumer<DpuRequest> load = _ -> {
            synchronized (allocation.programLock) {
                Loaded program =
                        new Loaded(allocation.callDriver(driver -> driver.load(allocation.device, dpus, image)));
                program.users.set(dpus.size());
                for (int dpu : dpus) {
                    Loaded old = byDpu.getAndSet(dpu, program);
                    if (old != null) {
                        old.users.decrementAndGet();
                    }
                }
                group.parts().forEach(part -> part.dpus().forEach(SingleDpu::forgetLastLaunch));
                loaded.set(program);
            }
        };
        allocation.perform(new RankRendezvous(group, false, true, load).jobs);
        return Objects.requireNonNull(loaded.get());
    }

    Loaded of(int dpu) {
        Loaded program = byDpu.get(dpu);
        if (program == null) {
            throw new DpuException(DpuError.NO_PROGRAM_LOADED, "load a program first", dpu, null);
        }
        return program;
    }

    Loaded common(List<Dpu> dpus) {
        allocation.checkOpen();
        int firstDpu = dpus.getFirst().index();
        Loaded first = of(firstDpu);
        for (Dpu dpu : dpus) {
            if (!of(dpu.index()).equals(first)) {
                String detail = "its program is not from the same load as that of DPU " + firstDpu;
                throw new DpuException(DpuError.DIFFERENT_DPU_PROGRAMS, detail, dpu.index(), null);
            }
        }
        return first;
    }
}
