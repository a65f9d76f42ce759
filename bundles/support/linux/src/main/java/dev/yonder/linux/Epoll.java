package dev.yonder.linux;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** A level-triggered set of descriptors. One thread at a time may change it, while one other waits. */
public final class Epoll implements AutoCloseable {
    private static final int ADD = 1;
    private static final int REMOVE = 2;
    private static final int MODIFY = 3;
    private static final int READABLE = 1;
    private static final int WRITABLE = 4;
    private static final int MAX_EVENTS = 256;
    /** {@code struct epoll_event} is packed on x86-64 alone. */
    private static final long DATA_OFFSET = Syscalls.X86 ? 4 : 8;

    private static final long EVENT_BYTES = DATA_OFFSET + 8;

    private final Syscalls changing = new Syscalls();

    private final MemorySegment events = Arena.ofAuto().allocate(MAX_EVENTS * EVENT_BYTES, 8);
    private final int descriptor;

    public Epoll() throws IOException {
        descriptor = (int)
                Syscalls.check(changing.call(Call.EPOLL_CREATE1, Syscalls.CLOSE_ON_EXEC, 0, 0, 0), "epoll_create1");
    }

    /** Returns a descriptor that is readable while any member is ready. */
    public int descriptor() {
        return descriptor;
    }

    public void add(int member) throws IOException {
        Syscalls.check(change(ADD, member, READABLE), "epoll_ctl");
    }

    /** Chooses whether room to write also makes a member ready. */
    public void watchWritable(int member, boolean watch) {
        Syscalls.callBare(
                Call.EPOLL_CTL, descriptor, MODIFY, member, event(member, watch ? READABLE | WRITABLE : READABLE));
    }

    public void remove(int member) {
        change(REMOVE, member, 0);
    }

    /** Waits up to the timeout, and returns how many members are ready; a signal ends it early with none. */
    public int await(int timeoutMs) {
        return (int)
                Math.max(0, Syscalls.callBare(Call.EPOLL_PWAIT, descriptor, events.address(), MAX_EVENTS, timeoutMs));
    }

    /** Returns one of the members that the last {@link #await} found. */
    public int ready(int index) {
        return events.get(JAVA_INT, index * EVENT_BYTES + DATA_OFFSET);
    }

    private long change(int operation, int member, int interest) {
        return changing.call(Call.EPOLL_CTL, descriptor, operation, member, event(member, interest));
    }

    /** Returns the address of the event. */
    private long event(int member, int interest) {
        changing.scratch.set(JAVA_INT, 0, interest);
        changing.scratch.set(JAVA_INT, DATA_OFFSET, member);
        return changing.scratch.address();
    }

    @Override
    public void close() {
        changing.close(descriptor);
    }
}
