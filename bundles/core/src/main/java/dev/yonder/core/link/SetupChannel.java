package dev.yonder.core.link;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.yonder.core.tls.TlsHandshake;
import dev.yonder.core.tls.TlsLink;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Sends and receives the messages of a {@link LinkSetup} on a link that may move any number of bytes at a time. */
final class SetupChannel {
    private final Links links;
    private final GuardedLink transportLink;
    private GuardedLink link;
    private @Nullable TlsLink tls;
    private ByteBuffer output = ByteBuffer.allocate(0);

    /** The message that is coming in. */
    private @Nullable ByteBuffer input;

    private boolean moved;

    SetupChannel(Links links, GuardedLink link) {
        this.links = links;
        this.link = link;
        transportLink = link;
    }

    GuardedLink link() {
        return link;
    }

    /** Returns what the link guards, if it is encrypted. */
    @Nullable
    TlsLink tls() {
        return tls;
    }

    /** Encrypts all that is sent or received from now on. */
    void encrypt(TlsHandshake done) {
        tls = done.finish(link, output, links.tlsScratch());
        link = new GuardedLink(tls);
    }

    /** Tells the transport's link that the key is proved, once it has taken all of this end's proof. Says whether it has. */
    boolean endProof() throws IOException {
        if (!flush() || (tls != null && !tls.sendUnsent())) {
            return false;
        }
        transportLink.passKeyProved();
        return true;
    }

    /** Says whether any byte has moved since the last call. */
    boolean takeMoved() {
        boolean was = moved;
        moved = false;
        return was;
    }

    void send(byte[] message) {
        output = ByteBuffer.allocate(output.remaining() + message.length)
                .put(output)
                .put(message)
                .flip();
    }

    /** Writes once, and says whether the link has taken all. */
    boolean flush() throws IOException {
        int length = Math.min(output.remaining(), Hello.MAX_BYTES);
        if (length > 0) {
            MemorySegment.copy(MemorySegment.ofBuffer(output), 0, links.scratch, 0, length);
            output.position(output.position() + noteMoved(link.write(links.scratch, 0, length, false)));
        }
        return !output.hasRemaining();
    }

    /** Returns the next message once it is whole, and otherwise null. It takes no byte that follows the message. */
    byte @Nullable [] receive(int length) throws IOException {
        ByteBuffer message = input == null ? ByteBuffer.allocate(length) : input;
        input = message;
        while (message.hasRemaining()) {
            byte[] part = read(message.remaining());
            if (part.length == 0) {
                return null;
            }
            message.put(part);
        }
        input = null;
        return message.array();
    }

    /** Returns whatever has come. */
    byte[] receiveAny() throws IOException {
        return read(Hello.MAX_BYTES);
    }

    private byte[] read(int most) throws IOException {
        return links.scratch
                .asSlice(0, noteMoved(link.read(links.scratch, 0, most)))
                .toArray(JAVA_BYTE);
    }

    private int noteMoved(long count) {
        moved |= count > 0;
        return (int) count;
    }
}
