package dev.yonder.core.link;

import dev.yonder.core.member.PeerAddress;
import dev.yonder.core.memory.RegisteredMemory;
import dev.yonder.core.progress.DeferredLog;
import dev.yonder.core.progress.ProgressEngine;
import dev.yonder.settings.Encryption;
import dev.yonder.spi.BackendContext;
import dev.yonder.spi.transport.Endpoint;
import dev.yonder.spi.transport.Transport;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The transports that one mesh has open, and the address that they make. */
public final class Transports {
    private static final Logger LOG = LoggerFactory.getLogger(Transports.class);

    public final RegisteredMemory registered;
    private final ProgressEngine engine;
    private final BackendContext context;
    private final long drainNs;
    private final Encryption encryption;
    private final AtomicLong instances = new AtomicLong();
    /** Why each registered transport that is not open cannot run. Guarded by itself. */
    private final IdentityHashMap<Transport, Problem> problems = new IdentityHashMap<>();

    // Guarded by the progress lock.
    private final List<OpenTransport> open = new ArrayList<>();
    private final Set<OpenTransport> retiring = new HashSet<>();
    private final IdentityHashMap<Transport, Reopening> reopenings = new IdentityHashMap<>();
    private boolean closed;
    /** Is told of changes, once the mesh has started. */
    private volatile @Nullable Links observer;

    private volatile PeerAddress address = PeerAddress.EMPTY;

    private record Problem(String name, String reason) {}

    public Transports(ProgressEngine engine, BackendContext context, long drainNs, Encryption encryption) {
        this.encryption = encryption;
        this.engine = engine;
        this.context = context;
        this.drainNs = drainNs;
        registered = new RegisteredMemory(engine);
    }

    /** Any thread. */
    public PeerAddress address() {
        return address;
    }

    void observe(Links newObserver) {
        observer = newObserver;
    }

    /** Returns the open transports, oldest first, the retiring ones included. */
    List<OpenTransport> all() {
        return open;
    }

    /** Any thread: says why transports that are registered here cannot run; empty if all can. */
    public String problems() {
        synchronized (problems) {
            return problems.values().stream()
                    .filter(problem -> address.find(problem.name) == null)
                    .map(problem -> problem.name + " cannot run: " + problem.reason)
                    .sorted()
                    .distinct()
                    .collect(Collectors.joining("; "));
        }
    }

    /** Any thread: says why a registered transport is not open; empty if it is. */
    public String problemOf(Transport transport) {
        synchronized (problems) {
            Problem problem = problems.get(transport);
            return problem == null ? "" : problem.reason;
        }
    }

    /** Without the progress lock: opens a transport if it can run here. Returns why it cannot, or nothing. */
    public String offer(Transport transport) {
        String reason;
        try {
            reason = transport.unavailableReason().orElse(null);
            if (reason == null) {
                add(transport);
                return "";
            }
        } catch (IOException | RuntimeException | Error e) {
            reason = reasonOf(e);
            LOG.warn("backend {} cannot start: {}", transport.name(), reason);
        }
        noteProblem(transport, reason);
        return reason;
    }

    private static String reasonOf(Throwable failure) {
        return failure instanceof Error || failure.getMessage() == null ? failure.toString() : failure.getMessage();
    }

    private void noteProblem(Transport transport, String reason) {
        synchronized (problems) {
            problems.put(transport, new Problem(transport.name(), reason));
        }
    }

    private void forgetProblem(Transport transport) {
        synchronized (problems) {
            problems.remove(transport);
        }
    }

    /** Starts to replace an endpoint that has failed. Its routes move away meanwhile. */
    void checkForFailure(OpenTransport transport) {
        String reason =
                retiring.contains(transport) ? null : transport.failure().orElse(null);
        if (reason == null) {
            return;
        }
        Transport source = Objects.requireNonNull(transport.source);
        reopenings.put(source, new Reopening(() -> remove(transport), () -> reopen(source, transport.arrival)));
        noteProblem(source, reason);
        new DeferredLog(Transports.class)
                .warn("transport {} has stopped, and starts again when it can: {}", transport.name, reason);
        retire(List.of(transport));
    }

    private boolean reopen(Transport transport, long arrival) {
        try {
            add(transport, instances.incrementAndGet(), arrival);
        } catch (IOException | RuntimeException | Error e) {
            noteProblem(transport, reasonOf(e));
            return false;
        }
        LOG.info("transport {} runs again", transport.name());
        return true;
    }

    /** Opens a transport and offers it to peers, in place of any of its name. A refusal changes nothing. */
    OpenTransport add(Transport transport) throws IOException {
        long instance = instances.incrementAndGet();
        return add(transport, instance, instance);
    }

    private OpenTransport add(Transport transport, long instance, long arrival) throws IOException {
        Endpoint endpoint = transport.open(context);
        try {
            OpenTransport opened = new OpenTransport(
                    transport,
                    endpoint,
                    instance,
                    arrival,
                    encryption,
                    context.bindAddress().isLoopbackAddress());
            PeerAddress.Offer replaced = address.find(opened.name);
            if (observer != null || replaced != null) {
                prove(endpoint, replaced == null ? null : sourceOf(replaced));
            }
            if (opened.adapter != null) {
                registered.add(opened.adapter);
            } else if (opened.hasDevice) {
                registered.noteEncrypted();
            }

            engine.run(() -> admit(opened));
            return opened;
        } catch (IOException | RuntimeException | Error e) {
            endpoint.close();
            throw e;
        }
    }

    private @Nullable Transport sourceOf(PeerAddress.Offer offer) {
        Optional<Transport> source = engine.call(() -> open.stream()
                .filter(opened -> opened.offer.equals(offer))
                .findAny()
                .map(opened -> opened.source));
        return source.orElse(null);
    }

    /** Tests a new endpoint on a link to itself. A failure counts only if it would replace a transport that passes the test. */
    private void prove(Endpoint endpoint, @Nullable Transport predecessor) throws IOException {
        try {
            new SelfLink(endpoint).test(predecessor != null);
        } catch (IOException | RuntimeException | Error e) {
            if (e instanceof LinkageError
                    || (predecessor != null && whyUnproved(predecessor).isEmpty())) {
                throw new IOException(describe(e));
            }
        }
    }

    /** Without the progress lock: opens a transport once more, and says why that endpoint cannot carry bytes to itself and back. */
    public Optional<String> whyUnproved(Transport transport) {
        try (Endpoint endpoint = transport.open(context)) {
            new SelfLink(endpoint).test(true);
            return Optional.empty();
        } catch (IOException | RuntimeException | Error e) {
            return Optional.of(describe(e));
        }
    }

    /** Returns text only, since a cause would keep the bundle's classes reachable. */
    private static String describe(Throwable failure) {
        boolean explained = failure instanceof IOException && failure.getMessage() != null;
        return "its link to itself failed: " + (explained ? failure.getMessage() : failure);
    }

    private void forgetAdapter(OpenTransport transport) {
        if (transport.adapter != null) {
            registered.remove(transport.adapter);
        }
    }

    private void admit(OpenTransport transport) {
        try {
            if (closed) {
                throw new IllegalStateException("its mesh has closed");
            }
            if (open.size() == PeerAddress.MAX_OFFERS) {
                throw new IllegalStateException(PeerAddress.MAX_OFFERS + " transports are open, which is the limit");
            }
            if (transport.descriptor >= 0) {
                engine.watch(transport.descriptor);
            }
            open.add(transport);
            open.sort(Comparator.comparingLong(opened -> opened.arrival));
            forgetProblem(Objects.requireNonNull(transport.source));
            publish();
        } catch (IOException e) {
            forgetAdapter(transport);
            throw new UncheckedIOException(e);
        } catch (RuntimeException e) {
            forgetAdapter(transport);
            throw e;
        }
    }

    /** Without the progress lock: undoes {@link #offer}. It waits a bounded time for the routes to leave the transport, and closes it. */
    public void withdraw(Transport transport) {
        Optional<Reopening> reopening;
        do {
            reopening = engine.call(() -> retireOrTakeReopening(transport));
            reopening.ifPresent(Reopening::stopAndWait);
        } while (reopening.isPresent());
        forgetProblem(transport);
        engine.call(() -> openedFrom(transport)).forEach(this::remove);
    }

    /** Once a transport is retiring, no failure reopens it. */
    private Optional<Reopening> retireOrTakeReopening(Transport transport) {
        Reopening reopening = reopenings.remove(transport);
        if (reopening == null) {
            retire(openedFrom(transport));
        }
        return Optional.ofNullable(reopening);
    }

    @SuppressWarnings("ReferenceEquality")
    private List<OpenTransport> openedFrom(Transport transport) {
        return open.stream().filter(opened -> opened.source == transport).toList();
    }

    /** Any thread: says whether a route is on one of the transport's links. */
    public boolean isCarrying(Transport transport) {
        return engine.callQuietly(() -> openedFrom(transport).stream().anyMatch(opened -> opened.routes.get() > 0));
    }

    private void retire(List<OpenTransport> transports) {
        if (retiring.addAll(transports)) {
            publish();
        }
    }

    /** Without the progress lock, since an endpoint that has much memory registered is slow to close. */
    private void remove(OpenTransport retired) {
        try {
            engine.await(() -> retired.routes.get() == 0, drainNs, false);
        } finally {
            engine.call(() -> detach(retired)).run();
        }
        if (retired.adapter != null) {
            registered.retryRefused();
        }
    }

    /** Without the progress lock: closes them all at once, for a mesh that closes. */
    public void closeAll() {
        List<Runnable> rest = new ArrayList<>();
        engine.run(() -> {
            closed = true;
            List.copyOf(open).forEach(transport -> rest.add(detach(transport)));
            reopenings.values().forEach(reopening -> rest.add(reopening::stopAndWait));
        });
        rest.forEach(Runnable::run);
    }

    /** Drops its links, and returns what closes its endpoint. */
    private Runnable detach(OpenTransport transport) {
        retiring.remove(transport);
        if (!open.remove(transport)) {
            return () -> {};
        }
        transport.offered = false;
        if (observer != null) {
            observer.closing(transport);
        }
        if (transport.descriptor >= 0) {
            engine.unwatch(transport.descriptor);
        }
        forgetAdapter(transport);
        return transport.detach();
    }

    private void publish() {
        Set<String> names = new HashSet<>();
        List<PeerAddress.Offer> offers = new ArrayList<>();
        for (OpenTransport transport : open.reversed()) {
            transport.offered = !retiring.contains(transport) && names.add(transport.name);
            if (transport.offered) {
                offers.add(transport.offer);
            }
        }
        address = new PeerAddress(address.version() + 1, List.copyOf(offers));
        if (observer != null) {
            observer.addressChanged();
        }
    }
}
