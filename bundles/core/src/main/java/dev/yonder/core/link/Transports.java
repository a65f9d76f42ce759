package dev.yonder.core.link;

import dev.yonder.core.memory.RegisteredMemory;
import dev.yonder.core.progress.Engine;
import dev.yonder.spi.BackendContext;
import dev.yonder.spi.transport.Endpoint;
import dev.yonder.spi.transport.Transport;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** The transports that are registered here, and the card that they make. */
public final class Transports {
    final RegisteredMemory registered;
    private final Engine engine;
    private final BackendContext context;
    private final long drainNs;
    private final AtomicLong instances = new AtomicLong();

    // Under the role.
    private final List<OpenTransport> open = new ArrayList<>();
    private final Set<OpenTransport> retiring = new HashSet<>();
    private volatile @Nullable Observer observer;
    private volatile Card card = Card.EMPTY;

    /** Hears of changes, under the role. */
    interface Observer {
        void cardChanged();

        /** Drops every link that is still on the transport. */
        void closing(OpenTransport transport);
    }

    public Transports(Engine engine, BackendContext context, long drainNs) {
        this.engine = engine;
        this.context = context;
        this.drainNs = drainNs;
        registered = new RegisteredMemory(engine);
    }

    /** Any thread. */
    public Card card() {
        return card;
    }

    void observe(Observer newObserver) {
        observer = newObserver;
    }

    /** Returns the open transports, oldest first, the retiring ones included. */
    List<OpenTransport> all() {
        return open;
    }

    /** Off the role: opens a transport and offers it to peers. */
    public OpenTransport add(Transport transport) throws IOException {
        Endpoint endpoint = transport.open(context);
        try {
            OpenTransport opened = new OpenTransport(transport, endpoint, instances.incrementAndGet());
            if (observer != null) {
                Rehearsal.run(opened);
            }
            if (opened.adapter != null) {
                registered.add(opened.adapter);
            }
            engine.run(() -> admitOrForget(opened));
            return opened;
        } catch (IOException | RuntimeException e) {
            endpoint.close();
            throw e;
        }
    }

    private void admitOrForget(OpenTransport transport) {
        try {
            admit(transport);
        } catch (RuntimeException e) {
            forgetAdapter(transport);
            throw e;
        }
    }

    private void forgetAdapter(OpenTransport transport) {
        if (transport.adapter != null) {
            registered.remove(transport.adapter);
        }
    }

    private void admit(OpenTransport transport) {
        if (open.size() == Card.MAX_OFFERS) {
            throw new IllegalStateException(Card.MAX_OFFERS + " transports are open, which is the limit");
        }
        try {
            if (transport.descriptor >= 0) {
                engine.watch(transport.descriptor);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        open.add(transport);
        publish();
    }

    /** Off the role: withdraws a transport, waits a bounded time for its routes to leave it, and closes it. */
    public void remove(OpenTransport transport) {
        engine.run(() -> {
            retiring.add(transport);
            publish();
        });
        try {
            engine.await(() -> transport.routes.get() == 0, drainNs, false);
        } finally {
            engine.run(() -> close(transport));
        }
        if (transport.adapter != null) {
            registered.retryRefused();
        }
    }

    /** Off the role: closes them all at once, for a rank that has left. */
    public void closeAll() {
        engine.run(() -> List.copyOf(open).forEach(this::close));
    }

    private void close(OpenTransport transport) {
        retiring.remove(transport);
        if (open.remove(transport)) {
            transport.offered = false;
            if (observer != null) {
                observer.closing(transport);
            }
            if (transport.descriptor >= 0) {
                engine.unwatch(transport.descriptor);
            }
            forgetAdapter(transport);
            transport.close();
        }
    }

    private void publish() {
        Set<String> names = new HashSet<>();
        List<Card.Offer> offers = new ArrayList<>();
        for (OpenTransport transport : open.reversed()) {
            transport.offered = !retiring.contains(transport) && names.add(transport.name);
            if (transport.offered) {
                offers.add(transport.offer);
            }
        }
        card = new Card(card.version() + 1, List.copyOf(offers));
        if (observer != null) {
            observer.cardChanged();
        }
    }
}
