package dev.yonder.core.progress;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.Fault;
import dev.yonder.core.Progress;
import dev.yonder.counters.CounterFile;
import dev.yonder.counters.Counters;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The one implementation of {@link Progress}. No thread ever blocks on its lock: the lock is only tried. */
public final class ProgressEngine implements Progress, AutoCloseable {

    private static final DeferredLog LOG = new DeferredLog(ProgressEngine.class);
    private static final int SPINS = 24;
    private static final int SPIN_US = 20;
    private static final int CLOCK_MASK = (1 << 28) - 1;
    /** From this count on, the steps of a wait alternate between announcing a {@link DoorbellWait} and blocking in it. */
    private static final int FIRST_BLOCK = 1 + IdleStrategy.BUDGET;

    private static final int BLOCKS = 2;

    private static final int SIMULATED_COUNTERS = 256;

    public final Waits waits;

    private final MappedCounters mappedCounters;
    private final AtomicLong holder = new AtomicLong();
    private final Queue<Runnable> commands = new ConcurrentLinkedQueue<>();
    private final Queue<Waiter> parked = new ConcurrentLinkedQueue<>();
    /** Made once, since an iterator over the waiters would cost an allocation in every cycle. */
    private final Consumer<Waiter> waker = this::wakeIfDone;

    private final AtomicInteger parkedCount = new AtomicInteger();
    private final ProgressThread progressThread;
    private final DoorbellWait doorbellWait;
    private final LongSupplier clock;
    private final LongSupplier wallClock;
    private final Ticker ticker;
    private final IdleStrategy idleStrategy = new IdleStrategy();
    private final MemoryPoller poller = new MemoryPoller(this, idleStrategy);
    private volatile boolean closed;
    private volatile boolean thoroughAsked;

    // Guarded by the progress lock.
    private final List<Task> tasks = new ArrayList<>();
    private final Set<String> reported = new HashSet<>();
    private boolean tasksArmed;
    private long routed;

    private static final class Waiter {
        final Thread thread = Thread.currentThread();
        final BooleanSupplier done;

        Waiter(BooleanSupplier done) {
            this.done = done;
        }
    }

    private ProgressEngine(LongSupplier clock, LongSupplier wallClock, long tickPeriodNs, int counters)
            throws IOException {
        mappedCounters = new MappedCounters(counters);
        waits = new Waits(mappedCounters.counters);
        this.clock = clock;
        this.wallClock = wallClock;
        ticker = new Ticker(clock, tickPeriodNs);
        doorbellWait = new DoorbellWait();
        progressThread = new ProgressThread(ticker, idleStrategy, doorbellWait);
    }

    /** Returns an engine with a progress thread and the system's clock. Tasks tick at least once in each period. */
    public static ProgressEngine start(long tickPeriodNs) throws IOException {
        ProgressEngine engine =
                new ProgressEngine(System::nanoTime, System::currentTimeMillis, tickPeriodNs, CounterFile.MAX_COUNTERS);
        engine.progressThread.start(engine);
        return engine;
    }

    /** Returns an engine with no thread, for a simulation that sets the clock and calls {@link #step()}. */
    public static ProgressEngine stepped(LongSupplier clock, long tickPeriodNs) throws IOException {
        return new ProgressEngine(clock, () -> clock.getAsLong() / 1_000_000, tickPeriodNs, SIMULATED_COUNTERS);
    }

    /** Runs one thorough progress cycle, with a tick if one is due. Returns how much work was done. */
    public int step() {
        ticker.check();
        return tryCycle(true);
    }

    /** Reads the clock by which tasks keep time. */
    public long nanoTime() {
        return clock.getAsLong();
    }

    @Override
    public Counters counters() {
        return mappedCounters.counters;
    }

    /** Returns the descriptor of the counters' file, which is open until {@link #close()}. */
    public int countersDescriptor() {
        return mappedCounters.descriptor();
    }

    public long wallTimeMs() {
        return wallClock.getAsLong();
    }

    @Override
    public boolean poll(Condition condition, boolean byStore) {
        return poller.poll(condition, byStore);
    }

    @Override
    public int spins() {
        return poller.spins();
    }

    @Override
    public void pause(int pauses) {
        SpinWait.pause(pauses);
    }

    /** Says how many ranks this host has, so that waiters do not spin on a core that others need. */
    public void shareHostAmong(long ranks) {
        idleStrategy.ranksPerCore = Math.clamp(ranks / Runtime.getRuntime().availableProcessors(), 1, 64);
    }

    public MemoryPoller poller() {
        return poller;
    }

    @Override
    public void add(Task task) {
        run(() -> tasks.add(task));
    }

    @Override
    public void remove(Task task) {
        run(() -> tasks.remove(task));
    }

    /** Caller holds the progress lock. Lets a descriptor wake the progress thread. */
    public void watch(int descriptor) throws IOException {
        progressThread.sleepSet.add(descriptor);
        doorbellWait.sleepSet.add(descriptor);
    }

    /** The caller holds the progress lock. */
    public void unwatch(int descriptor) {
        progressThread.sleepSet.remove(descriptor);
        doorbellWait.sleepSet.remove(descriptor);
    }

    @Override
    public void tickSoon() {
        ticker.tickSoon();
    }

    /** Any thread. Makes tasks tick at least once in each period. */
    public void limitTickPeriod(long mostNs) {
        run(() -> ticker.limitPeriod(mostNs));
    }

    /** Caller holds the progress lock. Counts what one of this process's rings has handed to routes. */
    public void countRouted(int operations) {
        routed += operations;
    }

    /** Caller holds the progress lock. Says that an outsider's route has carried an operation. */
    public void noteRequest() {
        progressThread.requests.hasRequest = true;
    }

    /** Any thread. */
    public long routed() {
        return call(() -> routed);
    }

    public boolean tryLock() {
        return holder.getOpaque() == 0
                && holder.compareAndSet(0, Thread.currentThread().threadId());
    }

    /** Releases the progress lock. If work was done, first wakes the parked threads whose wait is over. */
    public void unlock(boolean worked) {
        try {
            if (worked) {
                signal();
            }
        } finally {
            holder.setRelease(0);
        }
    }

    @Override
    public boolean holdsLock() {
        return holder.getOpaque() == Thread.currentThread().threadId();
    }

    /** Waits for the progress lock, which the caller must not hold. */
    public void lock() {
        for (int pauses = 0; !tryLock(); pauses++) {
            SpinWait.pause(pauses);
        }
    }

    @Override
    public <T> T call(Supplier<T> action) {
        return callLocked(action, true);
    }

    private <T> T callLocked(Supplier<T> action, boolean wakes) {
        if (holdsLock()) {
            return action.get();
        }
        lock();
        try {
            return action.get();
        } finally {
            unlock(wakes);
            if (wakes) {
                progressThread.wake();
            }
        }
    }

    @Override
    public void run(Runnable action) {
        call(() -> {
            action.run();
            return true;
        });
    }

    /** As {@link #call}, for an action that leaves no work for a cycle and ends no wait. So it wakes no thread. */
    public <T> T callQuietly(Supplier<T> action) {
        return callLocked(action, false);
    }

    /** As {@link #callQuietly}, with no result. */
    public void runQuietly(Runnable action) {
        callQuietly(() -> {
            action.run();
            return true;
        });
    }

    /** Runs an action with the progress lock held at the start of a later cycle. Any thread. */
    public void post(Runnable action) {
        commands.add(action);
        progressThread.wake();
    }

    /** Makes sure that a cycle follows what the caller has just published. Any thread. */
    public void wake() {
        progressThread.wake();
    }

    /** Says that an application thread is submitting or polling, so the progress thread does not poll the sockets. */
    public void noteActivity() {
        progressThread.noteActivity(false);
    }

    @Override
    public void signal() {
        doorbellWait.cancel();
        if (parkedCount.get() != 0) {
            parked.forEach(waker);
        }
    }

    private void wakeIfDone(Waiter waiter) {
        if (closed || waiter.done.getAsBoolean()) {
            LockSupport.unpark(waiter.thread);
        }
    }

    boolean hasParked() {
        return parkedCount.get() != 0;
    }

    @Override
    public int progress() {
        int work = tryCycle(false);
        progressThread.noteActivity(true);
        return work;
    }

    void askForThoroughCycle() {
        thoroughAsked = true;
    }

    int tryCycle(boolean thorough) {
        if (!tryLock()) {
            return 0;
        }
        int work = 0;
        try {
            work = cycle(thorough);
        } finally {
            unlock(work > 0);
        }
        return work;
    }

    private int cycle(boolean askedThorough) {
        int work = 0;
        if (closed) {
            return work;
        }
        try {
            long elapsedNs = ticker.takeDue();
            boolean thorough = askedThorough || thoroughAsked || tasksArmed || elapsedNs > 0;
            if (thorough) {
                thoroughAsked = false;
            }
            if (tasksArmed) {
                tasksArmed = false;
                tasks.forEach(Task::disarm);
            }
            for (Runnable command; (command = commands.poll()) != null; work++) {
                command.run();
            }
            for (int i = 0; i < tasks.size(); i++) {
                work += perform(tasks.get(i), thorough, elapsedNs);
            }
            if (elapsedNs > 0) {
                waits.tick();
                signal();
            }
        } catch (RuntimeException | Error e) {
            report(e);
        }
        return work;
    }

    /** A task that throws does not stop the others. */
    private int perform(Task task, boolean thorough, long elapsedNs) {
        try {
            int work = task.work(thorough);
            if (elapsedNs > 0) {
                task.tick(elapsedNs);
            }
            return work;
        } catch (RuntimeException | Error e) {
            report(e);
            return 0;
        }
    }

    /** Caller holds the progress lock. Logs what was thrown in a cycle, once. */
    public void report(Throwable failure) {
        if (reported.size() < 64 && reported.add(failure.toString())) {
            LOG.error("a progress cycle failed", failure);
            counters().logFault("progress", Fault.describe(failure));
        }
    }

    /** What the progress thread does next. */
    enum NextAction {
        WORK,
        RETRY,
        SLEEP
    }

    /** For the progress thread, before it sleeps: runs a last cycle and arms the tasks, under one hold of the lock. */
    NextAction armTasks() {
        for (int tries = 0; !tryLock(); tries++) {
            if (tries == SPINS) {
                // The holder has long work to do, and may need this core.
                return NextAction.RETRY;
            }
            Thread.yield();
        }
        try {
            if (cycle(false) > 0) {
                return NextAction.WORK;
            }
            return arm() ? NextAction.SLEEP : NextAction.RETRY;
        } catch (RuntimeException | Error e) {
            report(e);
            return NextAction.RETRY;
        } finally {
            // Also covers a waiter that parked while another thread was completing its operation.
            unlock(true);
        }
    }

    private boolean arm() {
        tasksArmed = true;
        boolean quiet = commands.isEmpty();
        for (int i = 0; i < tasks.size(); i++) {
            quiet &= tasks.get(i).arm();
        }
        return quiet;
    }

    private boolean announceBlock() {
        if (Thread.currentThread().isVirtual() || doorbellWait.isTaken() || !tryLock()) {
            return false;
        }
        boolean announced = false;
        try {
            announced = !closed && arm() && doorbellWait.announce();
        } catch (RuntimeException | Error e) {
            report(e);
        } finally {
            unlock(!announced);
        }
        if (!announced) {
            // Arming may have taken a doorbell's ring, and this thread's wait may be over.
            progressThread.wake();
        }
        return announced;
    }

    @Override
    public int help(int idle) {
        if (idle >= FIRST_BLOCK && (idle - FIRST_BLOCK) % 2 == 1) {
            doorbellWait.block();
            return idle + 1;
        }
        if (progress() > 0) {
            return 0;
        }
        if (idle < PARK || (idle <= 0 && idleStrategy.maySpin())) {
            return spin(idle);
        } else if (idle < FIRST_BLOCK) {
            return Math.min(Math.max(idle, 1) + idleStrategy.idle(), FIRST_BLOCK);
        } else if (idle >= FIRST_BLOCK + 2 * BLOCKS || !announceBlock()) {
            return PARK;
        }
        return idle + 1;
    }

    static boolean isAboutToSleep(int idle) {
        return idle >= FIRST_BLOCK;
    }

    /** While a wait spins, its count is below {@link #PARK} and holds the microsecond at which it began. */
    private static int spin(int idle) {
        Thread.onSpinWait();
        int nowUs = (int) (System.nanoTime() >> 10) & CLOCK_MASK;
        if (idle >= PARK) {
            return PARK - 1 - nowUs;
        }
        return (nowUs - (PARK - 1 - idle) & CLOCK_MASK) < SPIN_US ? idle : 1;
    }

    @Override
    public void await(BooleanSupplier done) {
        await(done, FOREVER, false);
    }

    @Override
    public boolean await(BooleanSupplier done, long timeoutNs, boolean interruptible) {
        return await(done, timeoutNs, interruptible, null);
    }

    @Override
    public boolean await(BooleanSupplier done, long timeoutNs, boolean interruptible, @Nullable Blocker blocker) {
        long startNs = timeoutNs == FOREVER ? 0 : System.nanoTime();
        Waits.Wait listed = null;
        try {
            for (int idle = 0, busy = 0; !done.getAsBoolean(); ) {
                if (closed) {
                    throw new YonderException(ErrorCode.CLOSED, "this rank has left its job");
                }
                if (interruptible && Thread.currentThread().isInterrupted()) {
                    throw new YonderException(ErrorCode.INTERRUPTED, "interrupted while waiting");
                }
                long leftNs = timeoutNs == FOREVER ? FOREVER : Math.max(timeoutNs, 0) - (System.nanoTime() - startNs);
                if (leftNs <= 0) {
                    progress();
                    return done.getAsBoolean();
                }
                idle = idle >= FIRST_BLOCK && leftNs < DoorbellWait.LONGEST_NS ? PARK : help(idle);
                if (idle == PARK) {
                    listed = blocker == null || listed != null ? listed : waits.begin(System.nanoTime(), () -> blocker);
                    if (listed != null && blocker != null && blocker.needsPeersCall()) {
                        parkOrGiveUp(listed, done, leftNs, interruptible);
                    } else {
                        park(done, leftNs, interruptible);
                    }
                    idle = 0;
                } else if (idle == 0 && blocker != null && ++busy % BUSY_CYCLES == 0) {
                    listed = listed != null ? listed : waits.begin(System.nanoTime(), () -> blocker);
                    if (blocker.needsPeersCall()) {
                        listed.checkStop();
                    }
                }
            }
            return true;
        } finally {
            if (listed != null) {
                listed.close();
            }
        }
    }

    private void parkOrGiveUp(Waits.Wait wait, BooleanSupplier done, long timeoutNs, boolean interruptible) {
        wait.checkStop();
        if (waits.hasStopRule()) {
            park(done, Math.min(timeoutNs, Waits.PERIOD_NS), interruptible);
        } else {
            park(() -> done.getAsBoolean() || waits.hasStopRule(), timeoutNs, interruptible);
        }
    }

    private void park(BooleanSupplier done, long timeoutNs, boolean interruptible) {
        Waiter waiter = new Waiter(done);
        boolean interrupted = !interruptible && Thread.interrupted();
        parked.add(waiter);
        parkedCount.incrementAndGet();
        try {
            progressThread.takeOver();
            if (!closed && !done.getAsBoolean()) {
                LockSupport.parkNanos(this, timeoutNs);
            }
        } finally {
            parkedCount.decrementAndGet();
            parked.remove(waiter);
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    /** Stops all cycles. Waits that are not over throw {@code CLOSED}. */
    @Override
    public void close() {
        boolean first = call(() -> {
            boolean wasOpen = !closed;
            closed = true;
            return wasOpen;
        });
        progressThread.stop();
        doorbellWait.close();
        if (first) {
            mappedCounters.close();
        }
    }
}
