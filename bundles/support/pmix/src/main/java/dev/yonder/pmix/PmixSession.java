package dev.yonder.pmix;

import dev.yonder.control.Handshake;
import dev.yonder.control.discovery.Bootstrap;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** This process as a PMIx client, for the duration of the rendezvous. */
final class PmixSession implements Bootstrap.Session {
    private final Libpmix pmix;
    private final Duration timeout;
    private final int rank;
    private final int size;
    private int round;

    /** Whether a fence was abandoned, so that its thread is still inside the library. */
    private boolean fenceTimedOut;

    PmixSession(Libpmix pmix, Duration timeout) throws IOException {
        this.pmix = pmix;
        this.timeout = timeout;
        rank = pmix.init();
        try {
            size = pmix.jobSize();
        } catch (IOException e) {
            pmix.finish();
            throw e;
        }
    }

    @Override
    public int rank() {
        return rank;
    }

    @Override
    public int size() {
        return size;
    }

    @Override
    public List<String> allgather(String own) throws IOException {
        String key = "yonder." + Handshake.WIRE_VERSION + "." + round++;
        pmix.publish(key, own);
        fence();
        List<String> all = new ArrayList<>();
        for (int peer = 0; peer < size; peer++) {
            try {
                all.add(pmix.text(peer, key));
            } catch (IOException e) {
                String text = "rank " + peer + " offers nothing in wire version " + Handshake.WIRE_VERSION;
                throw new IOException(text + ": " + e.getMessage(), e);
            }
        }
        return all;
    }

    /** Runs on its own thread, since launchers need not honour PMIx's timeout. */
    private void fence() throws IOException {
        FutureTask<Boolean> fence = new FutureTask<>(() -> {
            pmix.fence();
            return true;
        });
        Thread.ofPlatform().daemon().name("yonder-pmix-fence").start(fence);
        try {
            fence.get(timeout.toMillis(), TimeUnit.MILLISECONDS);
        } catch (ExecutionException e) {
            throw new IOException(Objects.requireNonNullElse(e.getCause(), e).getMessage(), e);
        } catch (TimeoutException | InterruptedException _) {
            fenceTimedOut = true;
            throw new SocketTimeoutException("the %d ranks did not all reach PMIx's fence within %s (%s)"
                    .formatted(size, Settings.JOB_JOIN_TIMEOUT, timeout));
        }
    }

    @Override
    public void close() {
        try {
            if (!fenceTimedOut) {
                pmix.finish();
            }
        } catch (IOException _) {
            // The ranks have connected or failed by now, and in neither case need the launcher.
        }
    }
}
