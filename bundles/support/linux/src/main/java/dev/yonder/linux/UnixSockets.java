package dev.yonder.linux;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.ConnectException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Non-blocking Unix sockets between the processes of one user, which can carry a descriptor with their bytes. A listener has a
 * random name in the abstract namespace. It may also have a file of that name in a folder, for processes in other network
 * namespaces. One thread at a time.
 */
public final class UnixSockets {
    /** A descriptor's place when there is none. */
    public static final int NONE = -1;

    private static final short AF_UNIX = 1;
    private static final int SOCK_DGRAM = 2;
    private static final int SOCK_SEQPACKET = 5;
    private static final int SO_PEERCRED = 17;
    private static final int SCM_RIGHTS = 1;
    private static final int MSG_CTRUNC = 8;
    private static final int MSG_CMSG_CLOEXEC = 0x4000_0000;
    private static final int PATH_BYTES = 107;
    private static final String PREFIX = "yonder-";

    // A struct msghdr at 0 of the scratch memory, and the struct iovec and struct cmsghdr that it points to.
    private static final long IOV_POINTER_AT = 16;
    private static final long IOV_COUNT_AT = 24;
    private static final long CONTROL_POINTER_AT = 32;
    private static final long CONTROL_LENGTH_AT = 40;
    private static final long FLAGS_AT = 48;
    private static final long IOV_AT = 64;
    private static final long CONTROL_AT = 80;
    private static final long LEVEL_AT = CONTROL_AT + 8;
    private static final long TYPE_AT = CONTROL_AT + 12;
    private static final long DESCRIPTOR_AT = CONTROL_AT + 16;
    private static final long CONTROL_BYTES = 20;

    private final Sockets sockets = new Sockets();
    private final Syscalls system = new Syscalls();
    private final MemorySegment scratch = system.scratch;
    private final int type;
    private final @Nullable Path folder;

    /** Some bytes, and the descriptor that came with them or {@link #NONE}. The caller closes that. */
    public record Received(long count, int descriptor) {}

    /**
     * Takes the kind of socket, and the folder for socket files.
     *
     * @param packets whether each send is received whole and alone; otherwise the bytes are a stream
     */
    public UnixSockets(boolean packets, @Nullable Path folder) {
        this.type = packets ? SOCK_SEQPACKET : Sockets.SOCK_STREAM;
        this.folder = folder;
    }

    /** Listens under a name, until the result is closed. */
    public SocketSet listen(UUID name) throws IOException {
        SocketSet set = new SocketSet();
        try {
            set.listen(abstractAddress(name), type);
            if (folder != null) {
                // Under its final name the file always has a listener, so that no sweep takes it.
                Path draft = folder.resolve("draft-" + name);
                set.listen(address(draft), type);
                Files.setPosixFilePermissions(draft, PosixFilePermissions.fromString("rw-------"));
                set.deleteOnClose(Files.move(draft, folder.resolve(PREFIX + name)));
            }
            return set;
        } catch (IOException e) {
            set.close();
            throw new IOException(
                    "cannot make a Unix socket" + (folder == null ? "" : " in " + folder) + ": " + e.getMessage(), e);
        }
    }

    /** Returns a connection to a listener of this user. Throws ConnectException if there is none under the name. */
    public int connect(UUID name) throws IOException {
        int socket;
        try {
            socket = sockets.connect(abstractAddress(name), type);
        } catch (ConnectException e) {
            if (folder == null) {
                throw e;
            }
            socket = sockets.connect(address(folder.resolve(PREFIX + name)), type);
        }
        try {
            requireSameUser(socket);
            return socket;
        } catch (IOException e) {
            close(socket);
            throw e;
        }
    }

    /** Deletes the files that killed listeners have left in the folder. */
    public void sweep() throws IOException {
        if (folder != null) {
            try (DirectoryStream<Path> files =
                    Files.newDirectoryStream(folder, PREFIX + "????????-????-????-????-????????????")) {
                for (Path file : files) {
                    deleteIfStale(file);
                }
            }
        }
    }

    /** A live listener is of another type than the probe, so it refuses in another way and sees nothing. */
    private void deleteIfStale(Path file) {
        try {
            try {
                close(sockets.connect(address(file), SOCK_DGRAM));
            } catch (ConnectException _) {
                if (Files.readAttributes(file, BasicFileAttributes.class, LinkOption.NOFOLLOW_LINKS)
                        .isOther()) {
                    Files.delete(file);
                }
            }
        } catch (IOException _) {
            // It is in use, another user's, or gone already.
        }
    }

    private static byte[] abstractAddress(UUID name) {
        return address(("\0" + PREFIX + name).getBytes(US_ASCII));
    }

    private static byte[] address(Path file) throws IOException {
        byte[] path = FileCalls.bytesOf(file);
        if (path.length > PATH_BYTES) {
            throw new IOException(
                    "a socket's path has at most " + PATH_BYTES + " bytes, and " + file + " has " + path.length);
        }
        return address(path);
    }

    private static byte[] address(byte[] name) {
        return ByteBuffer.allocate(Short.BYTES + name.length)
                .order(ByteOrder.nativeOrder())
                .putShort(AF_UNIX)
                .put(name)
                .array();
    }

    /** Refuses a connection with another user's process. */
    public void requireSameUser(int socket) throws IOException {
        // A struct ucred, and then its length.
        scratch.set(JAVA_INT, 12, 12);
        long at = scratch.address();
        Syscalls.check(
                system.call(Call.GETSOCKOPT, socket, Sockets.SOL_SOCKET, SO_PEERCRED, at, at + 12, 0), "getsockopt");
        long uid = Integer.toUnsignedLong(scratch.get(JAVA_INT, 4));
        if (uid != system.call(Call.GETEUID, 0, 0, 0, 0)) {
            throw new IOException("the peer belongs to another user, " + uid);
        }
    }

    /** Sends all of a short native segment with a copy of the descriptor, if there is one. A full socket is an error. */
    public void send(int socket, MemorySegment bytes, int descriptor) throws IOException {
        prepare(bytes, descriptor != NONE);
        scratch.set(JAVA_LONG, CONTROL_AT, CONTROL_BYTES);
        scratch.set(JAVA_INT, LEVEL_AT, Sockets.SOL_SOCKET);
        scratch.set(JAVA_INT, TYPE_AT, SCM_RIGHTS);
        scratch.set(JAVA_INT, DESCRIPTOR_AT, descriptor);
        long sent = system.call(Call.SENDMSG, socket, scratch.address(), Sockets.MSG_NOSIGNAL, 0);
        if (Syscalls.check(sent, "send") != bytes.byteSize()) {
            throw new IOException("the socket is full");
        }
    }

    /** Receives into a native segment. Returns null if nothing has come, and throws at the stream's end. */
    public @Nullable Received receive(int socket, MemorySegment bytes) throws IOException {
        prepare(bytes, true);
        long count = system.call(Call.RECVMSG, socket, scratch.address(), MSG_CMSG_CLOEXEC, 0);
        if (Sockets.wouldBlock(count)) {
            return null;
        } else if (Syscalls.check(count, "receive") == 0) {
            throw new EOFException("the peer closed the connection");
        }
        boolean carries = scratch.get(JAVA_INT, TYPE_AT) == SCM_RIGHTS;
        if (!carries && (scratch.get(JAVA_INT, FLAGS_AT) & MSG_CTRUNC) != 0) {
            throw new IOException("this process may open no more descriptors");
        }
        return new Received(count, carries ? scratch.get(JAVA_INT, DESCRIPTOR_AT) : NONE);
    }

    private void prepare(MemorySegment bytes, boolean withDescriptor) {
        scratch.fill((byte) 0);
        scratch.set(JAVA_LONG, IOV_POINTER_AT, scratch.address() + IOV_AT);
        scratch.set(JAVA_LONG, IOV_COUNT_AT, 1);
        scratch.set(JAVA_LONG, IOV_AT, bytes.address());
        scratch.set(JAVA_LONG, IOV_AT + Long.BYTES, bytes.byteSize());
        if (withDescriptor) {
            scratch.set(JAVA_LONG, CONTROL_POINTER_AT, scratch.address() + CONTROL_AT);
            scratch.set(JAVA_LONG, CONTROL_LENGTH_AT, CONTROL_BYTES);
        }
    }

    /** Blocks until there is something to receive, for at most the time. */
    public void await(int socket, long timeoutNs) {
        system.awaitReady(socket, FileCalls.READABLE, timeoutNs);
    }

    /** Closes a socket, or a descriptor that has been received. */
    public void close(int descriptor) {
        if (descriptor != NONE) {
            system.close(descriptor);
        }
    }
}
