package dev.yonder.linux;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Optional;

/**
 * Makes system calls through the C library's {@code syscall}, so one binding serves them all and old C libraries lack
 * none. An instance owns an {@code errno} cell and scratch memory: one thread at a time may use it.
 */
public final class Syscalls {
    public static final int EPERM = 1;
    public static final int ENOENT = 2;
    public static final int ESRCH = 3;
    public static final int EINTR = 4;
    public static final int EIO = 5;
    public static final int EBADF = 9;
    public static final int EAGAIN = 11;
    public static final int ENOMEM = 12;
    public static final int EFAULT = 14;
    public static final int ENODEV = 19;
    public static final int EINVAL = 22;
    public static final int EFBIG = 27;
    public static final int ENOSPC = 28;
    public static final int ESPIPE = 29;
    public static final int ENOSYS = 38;
    public static final int EADDRINUSE = 98;
    public static final int ETIMEDOUT = 110;
    public static final int ECONNREFUSED = 111;
    public static final int EINPROGRESS = 115;
    public static final int ESTALE = 116;
    public static final int EDQUOT = 122;
    public static final int ECANCELED = 125;

    static final boolean X86 = System.getProperty("os.arch").equals("amd64");
    /** {@code O_CLOEXEC}, which is also the flag of sockets, epoll and eventfd. */
    static final int CLOSE_ON_EXEC = 0x80000;

    static final int NON_BLOCKING = 0x800;
    static final int PROT_READ_WRITE = 3;

    private static final MemoryLayout STATE = Linker.Option.captureStateLayout();
    private static final long ERRNO_OFFSET = STATE.byteOffset(MemoryLayout.PathElement.groupElement("errno"));
    private static final FunctionDescriptor SIGNATURE = FunctionDescriptor.of(
            JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG);
    private static final MethodHandle SYSCALL =
            bind("syscall", SIGNATURE, Linker.Option.captureCallState("errno"), Linker.Option.firstVariadicArg(1));
    private static final MethodHandle BARE_SYSCALL = bind("syscall", SIGNATURE, Linker.Option.firstVariadicArg(1));

    private final MemorySegment state = Arena.ofAuto().allocate(STATE);
    /** For arguments passed by address; any call may overwrite it. */
    final MemorySegment scratch = Arena.ofAuto().allocate(256, 8);

    /** Says why this machine cannot run Yonder, or nothing if it can. */
    public static Optional<String> unsupportedReason() {
        String system = System.getProperty("os.name") + " on " + System.getProperty("os.arch");
        return system.equals("Linux on amd64") || system.equals("Linux on aarch64")
                ? Optional.empty()
                : Optional.of("Yonder needs Linux on x86-64 or AArch64, and this is " + system);
    }

    /** Tries what a backend needs of the machine. */
    public interface Probe {
        void run() throws IOException;
    }

    /** As {@link #unsupportedReason()}, and then the text of the probe's failure, if it fails. */
    public static Optional<String> unsupportedReason(Probe probe) {
        return unsupportedReason().or(() -> {
            try {
                probe.run();
                return Optional.empty();
            } catch (IOException e) {
                return Optional.of(String.valueOf(e.getMessage()));
            }
        });
    }

    /** Returns the call's result, or minus its {@code errno}. */
    long call(Call call, long a, long b, long c, long d, long e, long f) {
        try {
            long result = (long) SYSCALL.invokeExact(state, call.number, a, b, c, d, e, f);
            return result == -1 ? -state.get(JAVA_INT, ERRNO_OFFSET) : result;
        } catch (RuntimeException | Error failure) {
            throw failure;
        } catch (Throwable impossible) {
            throw new IllegalStateException(impossible);
        } finally {
            java.lang.ref.Reference.reachabilityFence(this);
        }
    }

    long call(Call call, long a, long b, long c, long d) {
        return call(call, a, b, c, d, 0, 0);
    }

    /** Returns the call's result, or -1 for any error. For hot paths: the JDK allocates when it captures {@code errno}. */
    static long callBare(Call call, long a, long b, long c, long d) {
        try {
            return (long) BARE_SYSCALL.invokeExact(call.number, a, b, c, d, 0L, 0L);
        } catch (RuntimeException | Error failure) {
            throw failure;
        } catch (Throwable impossible) {
            throw new IllegalStateException(impossible);
        }
    }

    /** Maps readable and writable memory until {@link MemoryFile#unmap}. The descriptor is -1 for anonymous memory. */
    MemorySegment map(long byteSize, int flags, int descriptor, long offset, String what) throws IOException {
        long address = check(call(Call.MMAP, 0, byteSize, PROT_READ_WRITE, flags, descriptor, offset), what);
        return MemorySegment.ofAddress(address).reinterpret(byteSize);
    }

    /** Waits until a descriptor has the event, the time has passed or a signal comes. */
    void awaitReady(int descriptor, short event, long timeoutNs) {
        scratch.set(JAVA_INT, 0, descriptor);
        scratch.set(JAVA_SHORT, 4, event);
        scratch.set(JAVA_LONG, 8, timeoutNs / 1_000_000_000);
        scratch.set(JAVA_LONG, 16, timeoutNs % 1_000_000_000);
        call(Call.PPOLL, scratch.address(), 1, scratch.address() + 8, 0);
    }

    /** Closes a descriptor. Linux releases it whatever the call returns. */
    public void close(int descriptor) {
        call(Call.CLOSE, descriptor, 0, 0, 0);
    }

    /** Returns a result that is no error, or throws the error's text after {@code what}. */
    public static long check(long result, String what) throws IOException {
        if (result < 0) {
            throw new IOException(what + ": " + ErrorTexts.of((int) -result));
        }
        return result;
    }

    /** Returns the C library's words for an {@code errno}. */
    public static String errorText(int errno) {
        return ErrorTexts.of(errno);
    }

    private static MethodHandle bind(String name, FunctionDescriptor descriptor, Linker.Option... options) {
        Linker linker = Linker.nativeLinker();
        return linker.downcallHandle(linker.defaultLookup().findOrThrow(name), descriptor, options);
    }

    /** Bound on the first error. */
    private static final class ErrorTexts {
        private static final MethodHandle STRERROR = bind("strerror", FunctionDescriptor.of(ADDRESS, JAVA_INT));

        static String of(int errno) {
            try {
                return ((MemorySegment) STRERROR.invokeExact(errno))
                        .reinterpret(1024)
                        .getString(0);
            } catch (Throwable _) {
                return "error " + errno;
            }
        }
    }
}
