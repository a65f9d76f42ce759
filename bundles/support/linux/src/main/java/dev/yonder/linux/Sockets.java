package dev.yonder.linux;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.BindException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Objects;

/** Non-blocking stream sockets, by descriptor. One thread at a time.  */
public final class Sockets {

    private static final short AF_INET = 2;
    private static final short AF_INET6 = 10;
    private static final int FLAGS = Syscalls.NON_BLOCKING | Syscalls.CLOSE_ON_EXEC;
    static final int SOCK_STREAM = 1;
    static final int SOL_SOCKET = 1;
    private static final int SO_REUSEADDR = 2;
    private static final int IPPROTO_TCP = 6;
    private static final int TCP_NODELAY = 1;
    private static final int TCP_CONGESTION = 13;
    private static final String UNPACED = "reno";
    static final int MSG_NOSIGNAL = 0x4000;
    private static final int MSG_MORE = 0x8000;
    private static final int BACKLOG = 4096;
    private static final int IPV4_ADDRESS_BYTES = 16;
    private static final int IPV6_ADDRESS_BYTES = 28;

    private static final long LENGTH_AT = 248;

    private final Syscalls system = new Syscalls();
    private final MemorySegment scratch = system.scratch;

    /** Encodes a TCP address as the kernel takes it. */
    public static byte[] address(InetAddress host, int port) {
        byte[] raw = host.getAddress();
        boolean four = raw.length == 4;
        ByteBuffer address = ByteBuffer.allocate(four ? IPV4_ADDRESS_BYTES : IPV6_ADDRESS_BYTES);
        address.order(ByteOrder.nativeOrder())
                .putShort(four ? AF_INET : AF_INET6)
                .order(ByteOrder.BIG_ENDIAN)
                .putShort((short) port);
        return address.put(four ? 4 : 8, raw).array();
    }

    /** Returns a peer's address if it is as long as one of {@link #address}. */
    public static byte[] requireTcpAddress(byte[] address) throws IOException {
        if (address.length != IPV4_ADDRESS_BYTES && address.length != IPV6_ADDRESS_BYTES) {
            throw new IOException("an address of " + address.length + " bytes is not TCP's");
        }
        return address;
    }

    /** Throws BindException if the address is in use. A TCP port whose connections have all been closed is free. */
    int listen(byte[] address, int type) throws IOException {
        int socket = open(address, type);
        scratch.set(JAVA_INT, LENGTH_AT, 1);
        system.call(Call.SETSOCKOPT, socket, SOL_SOCKET, SO_REUSEADDR, scratch.address() + LENGTH_AT, Integer.BYTES, 0);
        long result = system.call(Call.BIND, socket, scratch.address(), address.length, 0);
        return closeOnError(result < 0 ? result : system.call(Call.LISTEN, socket, BACKLOG, 0, 0), socket, "listen");
    }

    /** Starts to connect. A later failure comes from a send or receive. Throws ConnectException if nothing listens at a Unix address. */
    int connect(byte[] address, int type) throws IOException {
        int socket = open(address, type);
        long result = system.call(Call.CONNECT, socket, scratch.address(), address.length, 0);
        return closeOnError(result == -Syscalls.EINPROGRESS ? 0 : result, socket, "connect");
    }

    /** Returns a new connection, or -1 if none waits. */
    public int accept(int listener) throws IOException {
        long result = system.call(Call.ACCEPT4, listener, 0, 0, FLAGS);
        return wouldBlock(result) ? -1 : (int) Syscalls.check(result, "accept");
    }

    /** Returns the address that a socket is bound to, as the kernel encodes it. */
    byte[] localAddress(int socket) throws IOException {
        scratch.set(JAVA_INT, LENGTH_AT, 128);
        Syscalls.check(
                system.call(Call.GETSOCKNAME, socket, scratch.address(), scratch.address() + LENGTH_AT, 0),
                "getsockname");
        return scratch.asSlice(0, scratch.get(JAVA_INT, LENGTH_AT)).toArray(JAVA_BYTE);
    }

    /** Makes a TCP socket send small writes at once. */
    public void setNoDelay(int socket) {
        scratch.set(JAVA_INT, 0, 1);
        system.call(Call.SETSOCKOPT, socket, IPPROTO_TCP, TCP_NODELAY, scratch.address(), Integer.BYTES, 0);
    }

    /** Has a TCP socket use Reno, which does not pace. Where the system forbids it, nothing changes. */
    public void setUnpaced(int socket) {
        scratch.setString(0, UNPACED);
        system.call(Call.SETSOCKOPT, socket, IPPROTO_TCP, TCP_CONGESTION, scratch.address(), UNPACED.length(), 0);
    }

    /** Returns how many bytes were sent. The caller keeps the native source alive. */
    public long send(int socket, MemorySegment source, long offset, long length, boolean more) throws IOException {
        long result = system.call(Call.SENDTO, socket, addressOf(source, offset, length), length, sendFlags(more));
        return wouldBlock(result) ? 0 : Syscalls.check(result, "send");
    }

    /** Returns how many bytes came, and throws at the stream's end. The caller keeps the native destination alive. */
    public long receive(int socket, MemorySegment destination, long offset, long length) throws IOException {
        long result = system.call(Call.RECVFROM, socket, addressOf(destination, offset, length), length, 0);
        if (result == 0) {
            throw new EOFException("the peer closed the connection");
        }
        return wouldBlock(result) ? 0 : Syscalls.check(result, "receive");
    }

    /** As {@link #send}, but allocates nothing. An error reads as a full socket, and a receive then gives the stream's end. */
    public long sendQuickly(int socket, MemorySegment source, long offset, long length, boolean more) {
        long result =
                Syscalls.callBare(Call.SENDTO, socket, addressOf(source, offset, length), length, sendFlags(more));
        return Math.max(result, 0);
    }

    /** As {@link #receive}, but allocates nothing. An error reads as no bytes, and Linux then gives the stream's end. */
    public long receiveQuickly(int socket, MemorySegment destination, long offset, long length) throws IOException {
        long result = Syscalls.callBare(Call.RECVFROM, socket, addressOf(destination, offset, length), length, 0);
        if (result == 0) {
            throw new EOFException("the connection was closed or reset");
        }
        return Math.max(result, 0);
    }

    private static int sendFlags(boolean more) {
        return more ? MSG_NOSIGNAL | MSG_MORE : MSG_NOSIGNAL;
    }

    public void close(int socket) {
        system.close(socket);
    }

    private static long addressOf(MemorySegment memory, long offset, long length) {
        if (!memory.isNative()) {
            throw new IllegalArgumentException("heap memory cannot go to the kernel");
        }
        return memory.address() + Objects.checkFromIndexSize(offset, length, memory.byteSize());
    }

    static boolean wouldBlock(long result) {
        return result == -Syscalls.EAGAIN || result == -Syscalls.EINTR;
    }

    /** Opens a socket of the address's family, and leaves the address in the scratch memory. */
    private int open(byte[] address, int type) throws IOException {
        MemorySegment.copy(address, 0, scratch, JAVA_BYTE, 0, address.length);
        return (int) Syscalls.check(system.call(Call.SOCKET, scratch.get(JAVA_SHORT, 0), type | FLAGS, 0, 0), "socket");
    }

    private int closeOnError(long result, int socket, String what) throws IOException {
        if (result < 0) {
            close(socket);
        }
        if (result == -Syscalls.EADDRINUSE) {
            throw new BindException(what + ": " + Syscalls.errorText((int) -result));
        } else if (result == -Syscalls.ECONNREFUSED || result == -Syscalls.ENOENT) {
            throw new ConnectException(what + ": " + Syscalls.errorText((int) -result));
        }
        Syscalls.check(result, what);
        return socket;
    }
}
