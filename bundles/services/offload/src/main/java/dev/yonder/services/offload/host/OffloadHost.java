package dev.yonder.services.offload.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.control.ControlChannel;
import dev.yonder.control.JobKey;
import dev.yonder.control.offload.Refusal;
import dev.yonder.control.offload.ServiceClient;
import dev.yonder.core.Fault;
import dev.yonder.core.Lease;
import dev.yonder.core.Promise;
import dev.yonder.offload.OffloadService;
import dev.yonder.settings.HostPort;
import dev.yonder.settings.Settings;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.osgi.framework.BundleContext;

/** The state that all of this rank's services, workers and domains share. Thread-safe. */
public final class OffloadHost {
    private static final String SERVICE = "offload.service";
    private static final String KEY_FILE = "offload.keyFile";

    final Set<HostWorker> workers = ConcurrentHashMap.newKeySet();
    private final LocalServices local;

    public OffloadHost(BundleContext context) {
        local = new LocalServices(context);
    }

    public OffloadService connect(Lease lease) {
        Settings settings = lease.settings();
        Optional<String> address = settings.get(SERVICE).filter(text -> !text.isEmpty());
        Optional<String> keyFile = settings.get(KEY_FILE).filter(text -> !text.isEmpty());
        if (address.isPresent() != keyFile.isPresent()) {
            throw new YonderException(
                    ErrorCode.INVALID_ARGUMENT, "set both " + SERVICE + " and " + KEY_FILE + ", or neither");
        }
        try {
            return address.isPresent()
                    ? connect(lease, HostPort.resolve(SERVICE, address.get()), Path.of(keyFile.orElseThrow()))
                    : lease.adopt(new HostService(this, lease, local.of(lease)));
        } catch (IllegalArgumentException e) {
            throw new YonderException(ErrorCode.INVALID_ARGUMENT, String.valueOf(e.getMessage()));
        } catch (IOException e) {
            throw new YonderException(
                    ErrorCode.NO_RESOURCES, "cannot start a local offload service: " + e.getMessage());
        }
    }

    public OffloadService connect(Lease lease, InetSocketAddress address, Path keyFile) {
        try {
            InetSocketAddress resolved = address.isUnresolved()
                    ? HostPort.resolve("the service's address", HostPort.format(address))
                    : address;
            ServiceClient client = new ServiceClient(
                    resolved,
                    JobKey.read(keyFile),
                    lease.settings().encryption(),
                    lease.settings().timeout());
            return lease.adopt(new HostService(this, lease, client));
        } catch (IOException | IllegalArgumentException e) {
            throw new YonderException(ErrorCode.INVALID_ARGUMENT, String.valueOf(e.getMessage()));
        }
    }

    /** Answers {@code worker ID REQUEST...} with what that worker answers, and {@code worker} with the rows of this rank's workers. */
    public void relay(List<String> arguments, ControlChannel channel) throws IOException {
        if (arguments.isEmpty()) {
            channel.answer(liveWorkers()
                    .flatMap(worker -> worker.row.encode().stream())
                    .toList());
            return;
        }
        HostWorker worker = liveWorkers()
                .filter(open -> arguments.getFirst().equals("" + open.info().id()))
                .findFirst()
                .orElseThrow(() -> new IOException("it has no worker " + arguments.getFirst()));
        channel.answer(worker.ask(arguments.subList(1, arguments.size())));
    }

    private Stream<HostWorker> liveWorkers() {
        return workers.stream().filter(worker -> !worker.sender.hasWorkerFailed());
    }

    static InetAddress rankAddress(Lease lease) {
        return lease.mesh().controlAddress().getAddress();
    }

    /** An action that uses a control connection. */
    interface IoCall<T> {
        T call() throws IOException;
    }

    /** Runs the action, and turns a failure of its connection to the service or worker into a program's error. */
    static <T> T talkTo(Object other, IoCall<T> action) {
        try {
            return action.call();
        } catch (Refusal e) {
            throw Fault.decode((e.code() + " " + e.getMessage()).getBytes(UTF_8), -1)
                    .exception();
        } catch (ProtocolException e) {
            throw new YonderException(ErrorCode.PROTOCOL_ERROR, "cannot talk to " + other + ": " + e.getMessage());
        } catch (EOFException _) {
            throw new YonderException(ErrorCode.PEER_FAILED, other + " has closed the connection");
        } catch (IOException e) {
            throw new YonderException(ErrorCode.PEER_FAILED, other + " does not answer: " + e.getMessage());
        }
    }

    /** Runs a blocking step on a new thread, and returns the request for its result. */
    static <T extends @Nullable Object> Promise<T> inBackground(Lease lease, String name, Supplier<T> step) {
        Promise<T> promise = new Promise<>(lease.progress());
        Thread.ofPlatform().daemon().name("yonder-" + name).start(lease.awaitedByClose(() -> {
            try {
                promise.complete(step.get());
            } catch (YonderException e) {
                promise.fail(Fault.of(e));
            } catch (Throwable thrown) {
                promise.fail(new Fault(ErrorCode.HANDLER_FAILED, Fault.describe(thrown)));
            }
        }));
        return promise;
    }

    @SuppressWarnings("NullAway") // Void has no other value.
    static Promise<Void> runInBackground(Lease lease, String name, Runnable step) {
        return inBackground(lease, name, () -> {
            step.run();
            return null;
        });
    }
}
