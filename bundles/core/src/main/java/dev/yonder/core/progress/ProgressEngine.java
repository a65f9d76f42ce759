package dev.yonder.core.progress;
import dev.yonder.harness.Task;
import java.util.function.LongSupplier;
import dev.yonder.core.Progress;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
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
import java.util.function.Supplier;

/** The one implementation of {@link Progress}. No thread ever blocks on its lock: the lock is only tried. */
public final class ProgressEngine implements Progress, AutoCloseable {


    private static final DeferredLog LOG = new DeferredLog(ProgressEngine.class);
    private static final int SPINS = 24;
    private static final int SPIN_US = 20;
    private static final int CLOCK_MASK = (1 << 28) - 1;
    /** From this count on, the steps of a wait announce a nap and take it, in turn. */
    private static final int FIRST_NAP = 1 + IdleStrategy.BUDGET;

    private static final int NAPS = 2;

    private final AtomicLong holder = new AtomicLong();
    private final Queue<Runnable> commands = new ConcurrentLinkedQueue<>();
    private final Queue<Waiter> parked = new ConcurrentLinkedQueue<>();
    /** Made once, since an iterator over the waiters would cost an allocation in every turn. */
    private final Consumer<Waiter> waker = this::wakeIfDone;

    private final AtomicInteger parkedCount = new AtomicInteger();
    private final ProgressThread background;
    private final DoorbellWait nap;
    private final LongSupplier clock;
 private final Ticker ticker;
    private final IdleStrategy yields = new IdleStrategy();
    private final MemoryPoller poller = new MemoryPoller(this, yields);
    private volatile boolean closed;
    private volatile boolean thoroughAsked;

    // Under the role.
    private final List<Task> duties = new ArrayList<>();
    private final Set<String> reported = new HashSet<>();
    private boolean dutiesArmed;
    private long routed;

    private static final class Waiter {
        final Thread thread = Thread.currentThread();
        final BooleanSupplier done;

        Waiter(BooleanSupplier done) {
            this.done = done;
        }
    }

    private ProgressEngine(LongSupplier clock, long tickPeriodNs) throws IOException {
        this.clock = clock;
        ticker = new Ticker(clock, tickPeriodNs);
        nap = new DoorbellWait();
        background = new ProgressThread(ticker, yields, nap);
    }

    /** Returns an engine with a progress thread and the system's clock. Tasks tick at least once in each period. */
    public static ProgressEngine start(long tickPeriodNs) throws IOException {
        ProgressEngine engine = new ProgressEngine(System::nanoTime, tickPeriodNs);
        engine.background.start(engine);
        return engine;
    }

    /** Returns an engine with no thread, for a simulation that sets the clock and calls {@link #step()}. */
    public static ProgressEngine stepped(LongSupplier clock, long tickPeriodNs) throws IOException {
        return new ProgressEngine(clock, tickPeriodNs);
    }

    /** Runs one thorough progress cycle, with a tick if one is due. Returns how much work was done. */
    public int step() {
        ticker.check();
        return tryTurn(true);
    }

    /** Reads the clock by which tasks keep time. */
    public long nanoTime() {
        return clock.getAsLong();
    }

    @Override
    public boolean poll(Condition condition, boolean byStore) {
        return poller.watch(condition, byStore);
    }

    @Override
    public int spins() {
        return poller.spins();
    }

    /** Says how many ranks this host has, so that waiters do not spin on a core that others need. */
    public void shareHostAmong(long ranks) {
        yields.ranksPerCore = Math.clamp(ranks / Runtime.getRuntime().availableProcessors(), 1, 64);
    }

    public MemoryPoller poller() {
        return poller;
    }

    @Override
    public void add(Task duty) {
        run(() -> duties.add(duty));
    }

    @Override
    public void remove(Task duty) {
        run(() -> duties.remove(duty));
    }

    /** Lets a descriptor wake the background thread. */
    public void watch(int descriptor) throws IOException {
        background.sleepSet.add(descriptor);
        nap.sleepSet.add(descriptor);
    }

    /** Under the role. */
    public void unwatch(int descriptor) {
        background.sleepSet.remove(descriptor);
        nap.sleepSet.remove(descriptor);
    }

    @Override
    public void tickSoon() {
        ticker.hurry();
    }

    /** Under the role: counts what one of this process's rings has handed to routes. */
    public void countRouted(int operations) {
        routed += operations;
    }

    /** Any thread. */
    public long routed() {
        return call(() -> routed);
    }

    public boolean tryLock() {
        return holder.getOpaque() == 0
                && holder.compareAndSet(0, Thread.currentThread().threadId());
    }

    /** Gives up the role. If work was done, first wakes the parked threads whose wait is over. */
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

    /** Waits for the role, which the caller must not have. */
    public void lock() {
        while (!tryLock()) {
            Thread.yield();
        }
    }

    @Override
    public <T> T call(Supplier<T> action) {
        if (holdsLock()) {
            return action.get();
        }
        lock();
        try {
            return action.get();
        } finally {
            unlock(true);
            background.wake();
        }
    }

    @Override
    public void run(Runnable action) {
        call(() -> {
            action.run();
            return true;
        });
    }

    /** Runs an action under the role at the start of a later turn. Any thread. */
    public void post(Runnable action) {
        commands.add(action);
        background.wake();
    }

    /** Makes sure that a turn follows what the caller has just published. Any thread. */
    public void wake() {
        background.wake();
    }

    /** Says that an application thread is submitting or polling, so the background thread keeps off the sockets. */
    public void noteActivity() {
        background.noteActivity(false);
    }

    @Override
    public void signal() {
        nap.callOff();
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
        int work = tryTurn(false);
        background.noteActivity(true);
        return work;
    }

    void askForThoroughTurn() {
        thoroughAsked = true;
    }

    int tryTurn(boolean thorough) {
        if (!tryLock()) {
            return 0;
        }
        int work = 0;
        try {
            work = turn(thorough);
        } finally {
            unlock(work > 0);
        }
        return work;
    }

    private int turn(boolean askedThorough) {
        int work = 0;
        if (closed) {
            return work;
        }
        try {
            long elapsedNs = ticker.takeDue();
            boolean thorough = askedThorough || thoroughAsked || dutiesArmed || elapsedNs > 0;
            if (thorough) {
                thoroughAsked = false;
            }
            if (dutiesArmed) {
                dutiesArmed = false;
                duties.forEach(Task::disarm);
            }
            for (Runnable command; (command = commands.poll()) != null; work++) {
                command.run();
            }
            for (int i = 0; i < duties.size(); i++) {
                work += perform(duties.get(i), thorough, elapsedNs);
            }
            if (elapsedNs > 0) {
                signal();
            }
        } catch (RuntimeException | Error e) {
            report(e);
        }
        return work;
    }

    /** A duty that throws costs the others nothing. */
    private int perform(Task duty, boolean thorough, long elapsedNs) {
        try {
            int work = duty.work(thorough);
            if (elapsedNs > 0) {
                duty.tick(elapsedNs);
            }
            return work;
        } catch (RuntimeException | Error e) {
            report(e);
            return 0;
        }
    }

    /** Under the role: logs what was thrown in a turn, once. */
    public void report(Throwable failure) {
        if (reported.size() < 64 && reported.add(failure.toString())) {
            LOG.error("a turn of progress failed", failure);
        }
    }

    /** What the background thread does next. */
    enum Outlook {
        WORK,
        RETRY,
        SLEEP
    }

    /** For the background thread, which has announced that it is armed. Its last turn is here, where it cannot be missed. */
    Outlook armDuties() {
        for (int tries = 0; !tryLock(); tries++) {
            if (tries == SPINS) {
                // The holder is at long work, for which it may want this core.
                return Outlook.RETRY;
            }
            Thread.yield();
        }
        try {
            if (turn(false) > 0) {
                return Outlook.WORK;
            }
            return arm() ? Outlook.SLEEP : Outlook.RETRY;
        } catch (RuntimeException | Error e) {
            report(e);
            return Outlook.RETRY;
        } finally {
            // Also covers a waiter that parked while another thread was completing its operation.
            unlock(true);
        }
    }

    private boolean arm() {
        dutiesArmed = true;
        boolean quiet = commands.isEmpty();
        for (int i = 0; i < duties.size(); i++) {
            quiet &= duties.get(i).arm();
        }
        return quiet;
    }

    private boolean announceNap() {
        if (Thread.currentThread().isVirtual() || nap.isTaken() || !tryLock()) {
            return false;
        }
        boolean announced = false;
        try {
            announced = !closed && arm() && nap.announce();
        } catch (RuntimeException | Error e) {
            report(e);
        } finally {
            unlock(!announced);
        }
        if (!announced) {
            // Arming may have taken a doorbell's ring, and this thread's wait may be over.
            background.wake();
        }
        return announced;
    }

    @Override
    public int help(int idle) {
        if (idle >= FIRST_NAP && (idle - FIRST_NAP) % 2 == 1) {
            nap.take();
            return idle + 1;
        }
        if (progress() > 0) {
            return 0;
        }
        if (idle < PARK || (idle <= 0 && yields.maySpin())) {
            return spin(idle);
        } else if (idle < FIRST_NAP) {
            return Math.min(Math.max(idle, 1) + yields.giveWay(), FIRST_NAP);
        } else if (idle >= FIRST_NAP + 2 * NAPS || !announceNap()) {
            return PARK;
        }
        return idle + 1;
    }

    static boolean isAboutToSleep(int idle) {
        return idle >= FIRST_NAP;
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
        long startNs = timeoutNs == FOREVER ? 0 : System.nanoTime();
        int idle = 0;
        while (!done.getAsBoolean()) {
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
            idle = idle >= FIRST_NAP && leftNs < DoorbellWait.LONGEST_NS ? PARK : help(idle);
            if (idle == PARK) {
                park(done, leftNs, interruptible);
                idle = 0;
            }
        }
        return true;
    }

    private void park(BooleanSupplier done, long timeoutNs, boolean interruptible) {
        Waiter waiter = new Waiter(done);
        boolean interrupted = !interruptible && Thread.interrupted();
        parked.add(waiter);
        parkedCount.incrementAndGet();
        try {
            background.takeOver();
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

    /** Stops all turns. Waits that are not over throw {@code CLOSED}. */
    @Override
    public void close() {
        run(() -> closed = true);
        background.stop();
        nap.close();
    }
}
