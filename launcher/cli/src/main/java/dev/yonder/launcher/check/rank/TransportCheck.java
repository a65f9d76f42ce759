package dev.yonder.launcher.check.rank;

import dev.yonder.Communicator;
import dev.yonder.ErrorCode;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.control.management.Monitor;
import dev.yonder.control.management.Monitor.RouteState;
import dev.yonder.window.Epoch;
import dev.yonder.window.Window;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;

/** One of the two ranks that check a transport, which is the only one that they have. Rank 0 reports the figures. */
final class TransportCheck {
    private static final String RDMA = "verbs";
    private static final int MIB = 1 << 20;
    private static final int TIMED_IN_FLIGHT = 4;
    /** Far longer than an idle rank stays awake. */
    private static final Duration PAUSE = Duration.ofMillis(150);

    private final Yonder yonder;
    private final Monitor monitor;
    private final String transport;
    private final Communicator world;
    private final int peer;

    TransportCheck(Yonder yonder, Monitor monitor, String transport) {
        this.yonder = yonder;
        this.monitor = monitor;
        this.transport = transport;
        world = yonder.world();
        peer = 1 - world.rank();
    }

    void run() throws InterruptedException {
        Say.STEP.print("connecting");
        world.barrier();
        Sample sample = Sample.ofOddSizes();
        Arena arena = yonder.newArena();
        MemorySegment own = arena.allocate(sample.byteSize, Long.BYTES);

        // A peer can neither map nor register this memory, so every operation on it goes as messages.
        Window plain = Window.over(world, Arena.ofAuto().allocate(sample.byteSize, Long.BYTES));
        Epoch plainEpoch = plain.lockAll();
        new WindowCheck(plain, "the program's window").run(sample, own);
        wake(plain);
        plainEpoch.close();
        plain.close();

        Window allocated = Window.allocate(world, sample.byteSize);
        Epoch epoch = allocated.lockAll();
        new WindowCheck(allocated, "an allocated window").run(sample, own);
        if (transport.equals(RDMA)) {
            checkRdma();
        }
        if (world.rank() == 0) {
            time(allocated, own);
        }
        world.barrier();
        epoch.close();
        allocated.close();
        checkLinks();
        arena.close();
        world.barrier();
    }

    /** Each rank in turn pauses while the other waits, and then needs an answer from it. */
    private void wake(Window window) throws InterruptedException {
        Say.STEP.print("waking a sleeping rank");
        for (int origin = 0; origin < world.size(); origin++) {
            if (world.rank() == origin) {
                long before = window.fetchAndAdd(peer, 0, 1);
                Thread.sleep(PAUSE);
                long startNs = System.nanoTime();
                long after = window.fetchAndAdd(peer, 0, 1);
                long elapsedNs = System.nanoTime() - startNs;
                CheckFailure.requireEqual("the counter", after, before + 1);
                if (origin == 0) {
                    Rates.reportTime("wake-up", (double) elapsedNs);
                }
            }
            world.barrier();
        }
    }

    private void checkRdma() {
        Say.STEP.print("confirming RDMA");
        if (monitor.peers().stream()
                .anyMatch(state -> state.peer() == peer && !state.cipher().isEmpty())) {
            note("RDMA was not checked, since the link is encrypted; set core.encrypt=except-rdma");
            return;
        }
        note("by RDMA: " + requireRow("write").bytes() + " bytes written, "
                + requireRow("read").bytes() + " bytes read");
        world.barrier();
        Say.STEP.print("making a window of NIC atomics");
        Window window;
        try {
            window = Window.allocateWithNicAtomics(world, WindowCheck.ATOMIC_BYTES);
        } catch (YonderException e) {
            if (e.code() != ErrorCode.UNSUPPORTED) {
                throw e;
            }
            note("NIC atomics were not checked: " + e.getMessage());
            return;
        }
        Epoch epoch = window.lockAll();
        new WindowCheck(window, "a window of NIC atomics").atomics();
        note("by the adapter: " + requireRow("atomic").ringOperations() + " atomics");
        if (world.rank() == 0) {
            Rates.latency("NIC atomic", () -> window.fetchAndAdd(peer, 0, 1));
        }
        world.barrier();
        epoch.close();
        window.close();
    }

    private RouteState requireRow(String operation) {
        return routes().stream()
                .filter(row -> row.transport().equals(RDMA + ":" + operation) && row.ringOperations() > 0)
                .findFirst()
                .orElseThrow(() ->
                        new CheckFailure("the data was right, but it went as messages, and none by RDMA " + operation));
    }

    private void time(Window window, MemorySegment own) {
        MemorySegment large = own.asSlice(0, MIB);
        MemorySegment small = own.asSlice(0, Long.BYTES);
        Rates.bandwidth(
                "put", TIMED_IN_FLIGHT * MIB, () -> repeat(window, TIMED_IN_FLIGHT, () -> window.put(large, peer, 0)));
        Rates.bandwidth(
                "get", TIMED_IN_FLIGHT * MIB, () -> repeat(window, TIMED_IN_FLIGHT, () -> window.get(large, peer, 0)));
        Rates.latency("8 B put", () -> repeat(window, 1, () -> window.put(small, peer, 0)));
        Rates.latency("atomic", () -> window.fetchAndAdd(peer, 0, 1));
    }

    private void repeat(Window window, int times, Runnable operation) {
        for (int i = 0; i < times; i++) {
            operation.run();
        }
        window.flush(peer);
    }

    /** The core repairs a broken link without loss, so only the counters show one. */
    private void checkLinks() {
        Say.STEP.print("reading the route's counters");
        for (RouteState row : routes()) {
            if (row.errors() > 0 || row.swaps() > 0) {
                throw new CheckFailure("the data was right, but a link broke: " + row.transport() + " has errors="
                        + row.errors() + " swaps=" + row.swaps() + (row.why().isEmpty() ? "" : "; " + row.why()));
            }
        }
        String used = world.transportTo(peer);
        if (!used.equals(transport)) {
            throw new CheckFailure("the route is on " + used + ", and should be on " + transport);
        }
    }

    private List<RouteState> routes() {
        return monitor.routes().stream().filter(row -> row.peer() == peer).toList();
    }

    private void note(String text) {
        if (world.rank() == 0) {
            Say.NOTE.print(text);
        }
    }
}
