package dev.yonder.launcher.job;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * This process's standard output or error. A write waits for room even if the descriptor is non-blocking. After one has
 * failed, all later ones do, and the other stream says why unless a reader left. Thread-safe.
 */
public final class StandardStream extends OutputStream {
    static final StandardStream OUT = new StandardStream(FileDescriptor.out, 1, "standard output");
    static final StandardStream ERR = new StandardStream(FileDescriptor.err, 2, "standard error");

    /** A channel copies what it writes into native memory. */
    private static final int MAX_WRITE_BYTES = 64 << 10;

    private static final long ROOM_PAUSE_NS = 1_000_000;
    private static final int TYPE_BITS = 0170000;
    private static final int PIPE = 0010000;
    private static final int SOCKET = 0140000;

    /** Unlike a stream, a channel says how much a non-blocking descriptor took. */
    private final FileChannel channel;

    private final Path link;
    private final String name;
    private volatile @Nullable IOException failure;

    /** The pipe or socket has been closed at its other end. */
    static final class ReaderLeftException extends IOException {
        private static final long serialVersionUID = 1;

        ReaderLeftException(IOException cause) {
            super(cause);
        }
    }

    private StandardStream(FileDescriptor descriptor, int number, String name) {
        channel = new FileOutputStream(descriptor).getChannel();
        link = Path.of("/proc/self/fd/" + number);
        this.name = name;
    }

    /** Makes {@code System.out} and {@code System.err} write here. */
    public static void install() {
        System.setOut(new PrintStream(OUT, true, System.out.charset()));
        System.setErr(new PrintStream(ERR, true, System.err.charset()));
    }

    /** Says whether output was lost for another reason than that its reader left. */
    public static boolean lostOutput() {
        return OUT.isFaulty() || ERR.isFaulty();
    }

    /** Says whether standard input and output are both a terminal. */
    @SuppressWarnings("SystemConsoleNull") // JDK 25 returns null again where there is no terminal.
    public static boolean isTerminal() {
        return System.console() != null && System.console().isTerminal();
    }

    /** Says whether both streams go to one terminal, pipe or file. */
    static boolean areOneFile() {
        try {
            return Files.isSameFile(OUT.link, ERR.link);
        } catch (IOException _) {
            // One of them is closed.
            return false;
        }
    }

    private boolean isFaulty() {
        return failure != null && !(failure instanceof ReaderLeftException);
    }

    @Override
    public void write(int value) throws IOException {
        write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        // One lock for both streams, which may be one pipe.
        synchronized (StandardStream.class) {
            if (failure == null) {
                try {
                    writeFully(bytes, offset, offset + length);
                    return;
                } catch (IOException e) {
                    failure = hasReader() ? new ReaderLeftException(e) : e;
                    report(e);
                }
            }
            throw failure;
        }
    }

    private void writeFully(byte[] bytes, int from, int to) throws IOException {
        // An interrupt would close the channel.
        boolean interrupted = false;
        try {
            for (int at = from; at < to; ) {
                interrupted |= Thread.interrupted();
                int count = channel.write(ByteBuffer.wrap(bytes, at, Math.min(to - at, MAX_WRITE_BYTES)));
                if (count == 0) {
                    LockSupport.parkNanos(ROOM_PAUSE_NS);
                }
                at += count;
            }
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    /** Goes by the kind of file, since the system translates the text of an error. */
    private boolean hasReader() {
        try {
            int type = (Integer) Files.getAttribute(link, "unix:mode") & TYPE_BITS;
            return type == PIPE || type == SOCKET;
        } catch (IOException _) {
            return false;
        }
    }

    private void report(IOException cause) {
        if (isFaulty()) {
            String line = "yonder: cannot write to " + name + ": " + cause.getMessage() + "\n";
            try {
                (equals(OUT) ? ERR : OUT).write(line.getBytes(UTF_8));
            } catch (IOException _) {
                // Both streams have failed, so only the exit status reports it.
            }
        }
    }
}
