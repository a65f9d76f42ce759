package dev.yonder.core.memory;

import dev.yonder.core.progress.DeferredLog;
import dev.yonder.spi.transport.Link;
import dev.yonder.spi.transport.RdmaDevice;
import dev.yonder.spi.transport.RdmaDevice.Registration;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** An open transport's RDMA device. Turns its faults into text, and lets go of it when the transport closes. Any thread. */
public final class Adapter {
    private static final DeferredLog LOG = new DeferredLog(Adapter.class);

    final String transport;
    private final OptionalLong atomicsDomain;
    private final AtomicBoolean warned = new AtomicBoolean();
    private volatile @Nullable RdmaDevice device;
    private volatile String lastRefusal = "";

    public Adapter(String transport, RdmaDevice device) {
        this.transport = transport;
        this.device = device;
        atomicsDomain = device.atomicsDomain();
    }

    public OptionalLong atomicsDomain() {
        return atomicsDomain;
    }

    /** Returns null if the device refuses, which is logged once: that memory's transfers are then copied. */
    public @Nullable Registration register(MemorySegment memory, RdmaDevice.Access access) {
        try {
            return open().register(memory, access);
        } catch (IOException | RuntimeException | Error e) {
            lastRefusal = e instanceof IOException ? String.valueOf(e.getMessage()) : e.toString();
            if (device != null && !warned.getAndSet(true)) {
                LOG.warn("transport {} copies what it cannot register: {}", transport, lastRefusal);
            }
            return null;
        }
    }

    /** Says why the device last refused memory. */
    public String lastRefusal() {
        return lastRefusal;
    }

    /** The caller holds the progress lock. Returns null while the link is being made. */
    public @Nullable Link loopback() throws IOException {
        return open().loopback();
    }

    public static void release(Registration registration) {
        try {
            registration.close();
        } catch (RuntimeException | Error e) {
            LOG.warn("cannot end the registration of some memory: {}", e.toString());
        }
    }

    void close() {
        device = null;
    }

    private RdmaDevice open() throws IOException {
        RdmaDevice open = device;
        if (open == null) {
            throw new IOException(transport + " has been stopped");
        }
        return open;
    }
}
