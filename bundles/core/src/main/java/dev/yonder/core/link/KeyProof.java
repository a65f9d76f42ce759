package dev.yonder.core.link;

import dev.yonder.control.Handshake;
import dev.yonder.core.tls.TlsHandshake;
import java.io.IOException;
import java.net.ProtocolException;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/** Runs the {@link Handshake} on a new link, and starts TLS on it if either end asks. The caller holds the progress lock. */
final class KeyProof {
    private enum Step {
        GREETING,
        TLS,
        PROOF,
        DONE
    }

    private final Links links;
    private final SetupChannel channel;
    private final Handshake handshake;
    private final boolean dialler;
    private Step step = Step.GREETING;
    private @Nullable TlsHandshake tls;

    /** The step of TLS that another thread is running. */
    private @Nullable CompletableFuture<byte[]> running;

    KeyProof(Links links, SetupChannel channel, boolean dialler, boolean asksForTls) {
        this.links = links;
        this.channel = channel;
        this.dialler = dialler;
        handshake = new Handshake(links.key, dialler, asksForTls);
        channel.send(handshake.greeting());
    }

    boolean isDone() {
        return step == Step.DONE;
    }

    /** Takes one step, and says whether it could. */
    boolean advance() throws IOException {
        if (step == Step.TLS) {
            return advanceTls(Objects.requireNonNull(tls));
        }
        byte[] part = channel.receive(step == Step.GREETING ? Handshake.GREETING_BYTES : Handshake.PROOF_BYTES);
        if (part == null) {
            return false;
        } else if (step == Step.PROOF) {
            takeProof(part);
        } else if (handshake.takeGreeting(part)) {
            step = Step.TLS;
            tls = new TlsHandshake(dialler);
            if (dialler) {
                run(tls, new byte[0]);
            }
        } else {
            beginProofs();
        }
        return true;
    }

    private boolean advanceTls(TlsHandshake started) throws IOException {
        if (running == null) {
            byte[] received = channel.receiveAny();
            if (received.length > 0) {
                run(started, received);
            }
            return received.length > 0;
        } else if (!running.isDone()) {
            return false;
        } else if (running.isCompletedExceptionally()) {
            throw new SSLException(
                    "TLS could not start: " + running.exceptionNow().getMessage());
        }
        channel.send(running.resultNow());
        running = null;
        if (started.isDone()) {
            handshake.bindTo(started.channelBinding());
            channel.encrypt(started);
            beginProofs();
        }
        return true;
    }

    private void run(TlsHandshake started, byte[] received) {
        running = started.start(received);
        var _ = running.whenComplete((_, _) -> links.engine.wake());
    }

    private void beginProofs() {
        step = Step.PROOF;
        if (dialler) {
            channel.send(handshake.proof());
        }
    }

    private void takeProof(byte[] theirs) throws IOException {
        try {
            handshake.checkProof(theirs);
        } catch (ProtocolException e) {
            if (!dialler) {
                channel.send(Handshake.refusal());
                channel.flush();
            }
            throw e;
        }
        if (!dialler) {
            channel.send(handshake.proof());
        }
        step = Step.DONE;
    }
}
