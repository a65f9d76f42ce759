package dev.yonder.core.wireup;

import dev.yonder.control.ControlChannel;
import dev.yonder.control.ControlListener;
import dev.yonder.control.JobKey;
import dev.yonder.core.link.Listening;
import dev.yonder.settings.Settings;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.net.SocketException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Rank 0's end of handing the job's key to the others under TLS, since an allgather may cross the network in the clear. The
 * allgather carries only a ticket, which is good for one fetch by each rank. So a ticket that was overheard is useless once the
 * job has joined, and its use before that keeps the job from joining. Any thread may close it.
 */
final class KeyHandover implements AutoCloseable {
    private static final long RETRY_NS = 10_000_000;

    /** Keeps the port from before the address is known. It never listens. */
    private final Socket reservation;

    private volatile @Nullable ControlListener listener;

    KeyHandover(Settings settings) throws IOException {
        reservation = Listening.onFirstFree(settings, KeyHandover::reserve);
    }

    private static Socket reserve(int port) throws IOException {
        Socket socket = new Socket(Proxy.NO_PROXY);
        try {
            socket.setReuseAddress(true);
            socket.bind(new InetSocketAddress(port));
            return socket;
        } catch (IOException e) {
            socket.close();
            throw e;
        }
    }

    int port() {
        return reservation.getLocalPort();
    }

    /** Makes the job's key, and serves it until this closes. */
    JobKey serve(InetAddress address, JobKey ticket, Settings settings) throws IOException {
        JobKey key = JobKey.random();
        Set<Integer> served = ConcurrentHashMap.newKeySet();
        listener = new ControlListener(
                new InetSocketAddress(address, port()), ticket, settings.encryption(), settings.timeout(), channel -> {
                    String text = String.join(" ", channel.receive());
                    int rank = text.matches("\\d{1,9}") ? Integer.parseInt(text) : 0;
                    if (rank > 0 && rank < settings.size() && served.add(rank)) {
                        channel.answer(List.of(key.text()));
                    } else {
                        channel.refuse("another caller has fetched it in this rank's name");
                    }
                });
        return key;
    }

    /** Fetches the key from rank 0, which may not be listening yet. */
    static JobKey fetch(InetSocketAddress from, JobKey ticket, Settings settings) throws IOException {
        long startNs = System.nanoTime();
        for (long pauseNs = RETRY_NS; ; pauseNs += pauseNs / 4) {
            ControlChannel connected;
            try {
                connected = ControlChannel.connect(from, ticket, settings.encryption(), settings.joinTimeout());
            } catch (IOException e) {
                // A listener with many callers drops some before they have proved the ticket.
                boolean passing = e instanceof SocketException || e instanceof EOFException;
                if (!passing
                        || System.nanoTime() - startNs > settings.timeout().toNanos()
                        || Thread.currentThread().isInterrupted()) {
                    throw failure(from, e);
                }
                LockSupport.parkNanos(pauseNs);
                continue;
            }
            try (ControlChannel channel = connected) {
                return JobKey.ofText(
                        channel.ask(List.of(Integer.toString(settings.rank()))).getFirst());
            } catch (IOException e) {
                throw failure(from, e);
            }
        }
    }

    private static IOException failure(InetSocketAddress from, IOException cause) {
        return new IOException("cannot fetch the job's key from rank 0 at " + from + ": " + cause.getMessage(), cause);
    }

    @Override
    public void close() {
        Optional.ofNullable(listener).ifPresent(ControlListener::close);
        try {
            reservation.close();
        } catch (IOException _) {
            // The port is released either way.
        }
    }
}
