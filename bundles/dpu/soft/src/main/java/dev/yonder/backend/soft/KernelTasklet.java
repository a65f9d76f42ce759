package dev.yonder.backend.soft;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.dpu.Direction;
import dev.yonder.dpu.DpuException;
import dev.yonder.dpu.DpuMemory;
import dev.yonder.dpu.DpuSymbol;
import dev.yonder.dpu.kernel.DpuKernel;
import dev.yonder.dpu.kernel.Tasklet;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.function.BooleanSupplier;

/** Implements a kernel's calls and enforces the chip's rules. Only the tasklet's own thread may call it. */
final class KernelTasklet implements Tasklet {
    private static final VarHandle COUNT = JAVA_LONG.varHandle();

    private final KernelExecution dpu;
    private final int id;
    private final Thread thread = Thread.currentThread();

    KernelTasklet(KernelExecution dpu, int id) {
        this.dpu = dpu;
        this.id = id;
    }

    @Override
    public int id() {
        dpu.checkRunning();
        return id;
    }

    @Override
    public int count() {
        dpu.checkRunning();
        return dpu.program.layout().tasklets();
    }

    private void checkCaller() {
        dpu.checkRunning();
        if (!thread.equals(Thread.currentThread())) {
            throw violation("was called from another thread");
        }
    }

    private KernelExecution.Stopped violation(String rule) {
        return dpu.fault(
                id, rule + KernelExecution.locationOf(Thread.currentThread().getStackTrace()));
    }

    @Override
    public MemorySegment memory(DpuSymbol variable) {
        checkCaller();
        if (variable.memory() != DpuMemory.WRAM) {
            throw violation("asked for " + variable.name() + " directly, but " + variable.memory() + " is not WRAM");
        }
        return dpu.wram.asSlice(variable.address(), variable.byteSize());
    }

    @Override
    public MemorySegment allocate(int size) {
        checkCaller();
        long free = dpu.wram.byteSize() - dpu.heapTop;
        if (size < 0 || size > free) {
            throw violation("found the heap full: it asked for " + size + " bytes of WRAM, and " + free + " are free");
        }
        MemorySegment piece = dpu.wram.asSlice(dpu.heapTop, size);
        dpu.heapTop += (size + 7) & -8;
        return piece;
    }

    @Override
    public void resetHeap() {
        checkCaller();
        dpu.heapTop = dpu.program.heapStart();
    }

    @Override
    public DpuSymbol mramHeap() {
        dpu.checkRunning();
        return dpu.program.mramHeap();
    }

    @Override
    public void read(DpuSymbol from, long offset, MemorySegment to) {
        MemorySegment.copy(dpu.mram, checkDma(from, offset, to), to, 0, to.byteSize());
    }

    @Override
    public void write(MemorySegment from, DpuSymbol to, long offset) {
        long address = checkDma(to, offset, from);
        try {
            dpu.mramMeter.accept(address);
        } catch (DpuException e) {
            dpu.faultError = e.error();
            throw dpu.fault(id, "could not write, since " + e.detail());
        }
        MemorySegment.copy(from, 0, dpu.mram, address, from.byteSize());
    }

    /** Returns the MRAM address. */
    private long checkDma(DpuSymbol symbol, long offset, MemorySegment buffer) {
        checkCaller();
        long size = buffer.byteSize();
        long address = symbol.address() + offset;
        if (symbol.memory() != DpuMemory.MRAM || !buffer.scope().equals(dpu.wram.scope())) {
            throw violation("asked for a DMA on " + symbol.name() + " that is not between its DPU's MRAM and WRAM");
        }
        if (size < 8 || size > MAX_DMA || (size & 7) != 0) {
            throw violation(
                    "asked for a DMA of " + size + " bytes, which is not a multiple of 8 from 8 to " + MAX_DMA + ",");
        }
        if (((address | buffer.address()) & 7) != 0) {
            throw violation(
                    ("asked for a misaligned DMA between MRAM address %d (%s + %d) and WRAM address %d, whose low 3 bits"
                                    + " hardware would silently drop,")
                            .formatted(address, symbol.name(), offset, buffer.address() - dpu.wram.address()));
        }
        if (offset < 0 || offset > symbol.byteSize() - size) {
            throw violation("asked for a DMA of %d bytes at offset %d of %s, which has %d,"
                    .formatted(size, offset, symbol.name(), symbol.byteSize()));
        }
        return address;
    }

    @Override
    public void await(DpuKernel.Barrier barrier) {
        checkCaller();
        long[] arrivals = dpu.arrivals;
        long opensAt = (arrivals[barrier.id()]++ / barrier.parties() + 1) * barrier.parties();
        waitUntil("barrier " + barrier.id(), false, () -> arrivals[barrier.id()] >= opensAt);
    }

    private void waitUntil(String what, boolean onHost, BooleanSupplier condition) {
        if (!condition.getAsBoolean()) {
            dpu.yieldUntil(id, new KernelExecution.Wait(what, onHost, condition));
        }
    }

    @Override
    public void lock(DpuKernel.Mutex mutex) {
        if (!tryLock(mutex)) {
            waitUntil("mutex " + mutex.id(), false, () -> dpu.mutexHolders[mutex.id()] == 0);
            dpu.mutexHolders[mutex.id()] = id + 1;
        }
    }

    @Override
    public boolean tryLock(DpuKernel.Mutex mutex) {
        checkCaller();
        boolean free = dpu.mutexHolders[mutex.id()] == 0;
        if (free) {
            dpu.mutexHolders[mutex.id()] = id + 1;
        }
        return free;
    }

    @Override
    public void unlock(DpuKernel.Mutex mutex) {
        checkCaller();
        if (dpu.mutexHolders[mutex.id()] != id + 1) {
            throw violation("unlocked mutex " + mutex.id() + ", which it does not hold,");
        }
        dpu.mutexHolders[mutex.id()] = 0;
    }

    @Override
    public void acquire(DpuKernel.CountingSemaphore semaphore) {
        checkCaller();
        long needed = ++dpu.permitsAsked[semaphore.id()] - semaphore.permits();
        waitUntil("semaphore " + semaphore.id(), false, () -> dpu.permitsAdded[semaphore.id()] >= needed);
    }

    @Override
    public void release(DpuKernel.CountingSemaphore semaphore) {
        checkCaller();
        dpu.permitsAdded[semaphore.id()]++;
    }

    @Override
    public void notifyHandshake() {
        checkCaller();
        long offer = ++dpu.handshakesOffered[id];
        waitUntil("a tasklet to take its handshake", false, () -> dpu.handshakesAwaited[id] >= offer);
    }

    @Override
    public void awaitHandshake(int notifier) {
        checkCaller();
        if (notifier < 0 || notifier >= count() || notifier == id) {
            throw violation(
                    "waited for a handshake of tasklet " + notifier + ", which is not another of the " + count() + ",");
        }
        if (dpu.handshakesAwaited[notifier] > dpu.handshakesOffered[notifier]) {
            throw violation("waited for a handshake of tasklet " + notifier + ", as another tasklet already does,");
        }
        long turn = ++dpu.handshakesAwaited[notifier];
        waitUntil("a handshake of tasklet " + notifier, false, () -> dpu.handshakesOffered[notifier] >= turn);
    }

    @Override
    public int size(DpuKernel.Fifo fifo) {
        checkCaller();
        return (int) occupancy(fifo);
    }

    private long occupancy(DpuKernel.Fifo fifo) {
        return counter(fifo, KernelProgram.FIFO_WRITE_COUNT) - counter(fifo, KernelProgram.FIFO_READ_COUNT);
    }

    private long counter(DpuKernel.Fifo fifo, long field) {
        return (long) COUNT.getAcquire(dpu.wram, fifo.header().address() + field);
    }

    @Override
    public void take(DpuKernel.Fifo fifo, MemorySegment element) {
        checkElement(fifo, Direction.TO_DPU, element);
        waitUntil("an element", true, () -> occupancy(fifo) > 0);
        element.copyFrom(slot(fifo, KernelProgram.FIFO_READ_COUNT));
        advance(fifo, KernelProgram.FIFO_READ_COUNT);
    }

    @Override
    public void put(DpuKernel.Fifo fifo, MemorySegment element) {
        checkElement(fifo, Direction.FROM_DPU, element);
        waitUntil("room in a FIFO", true, () -> occupancy(fifo) < fifo.capacity());
        slot(fifo, KernelProgram.FIFO_WRITE_COUNT).copyFrom(element);
        advance(fifo, KernelProgram.FIFO_WRITE_COUNT);
    }

    private void checkElement(DpuKernel.Fifo fifo, Direction direction, MemorySegment element) {
        checkCaller();
        if (fifo.direction() != direction) {
            throw violation("used the host's end of FIFO " + fifo.header().name());
        }
        if (element.byteSize() != fifo.elementSize()) {
            throw violation("gave %d bytes for an element of FIFO %s, which has %d,"
                    .formatted(element.byteSize(), fifo.header().name(), fifo.elementSize()));
        }
    }

    private MemorySegment slot(DpuKernel.Fifo fifo, long field) {
        long index = counter(fifo, field) & (fifo.capacity() - 1);
        return dpu.wram.asSlice(fifo.data().address() + index * fifo.elementSize(), fifo.elementSize());
    }

    private void advance(DpuKernel.Fifo fifo, long field) {
        COUNT.setRelease(dpu.wram, fifo.header().address() + field, counter(fifo, field) + 1);
        dpu.supervisor.resetTimeLimit();
    }

    @Override
    public void pause() {
        checkCaller();
        dpu.pause(id);
    }

    @Override
    public void print(String text) {
        checkCaller();
        dpu.program.hardware().appendToLog(dpu.dpu, text.getBytes(UTF_8));
    }

    @Override
    public void fault(String reason) {
        checkCaller();
        throw violation("faulted: " + reason);
    }
}
