package dev.yonder.services.offload.host;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.control.ControlChannel;
import dev.yonder.control.JobKey;
import dev.yonder.control.offload.ServiceClient;
import dev.yonder.control.offload.ServiceRuntime;
import dev.yonder.control.process.Jvm;
import dev.yonder.control.process.RuntimeDirectory;
import dev.yonder.core.Lease;
import dev.yonder.core.Mesh;
import dev.yonder.services.offload.protocol.WorkerProtocol;
import dev.yonder.settings.HostPort;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.ServiceLoader;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleContext;

/**
 * Finds or starts the service that a job's ranks on one machine share. Its address and key are in a private folder, under a
 * file lock. Each lease that uses the service keeps a connection to it until the lease closes. Thread-safe.
 */
final class LocalServices {
    /** The bundle that carries the launcher's jars, for containers. */
    private static final String RUNTIME_BUNDLE = "dev.yonder.support.workers";

    /** A service that is exiting deletes its folder, which can fail an attempt. */
    private static final int ATTEMPTS = 3;

    /** The size of each service's range of worker ids, so that the services of one job give out different ids. */
    private static final long IDS_PER_RANK = 1_000_000;

    private final BundleContext context;
    private final IdentityHashMap<Lease, Connection> connections = new IdentityHashMap<>();

    private record Connection(ServiceClient client, ControlChannel channel) {}

    LocalServices(BundleContext context) {
        this.context = context;
    }

    synchronized ServiceClient of(Lease lease) throws IOException {
        Connection known = connections.get(lease);
        if (known != null) {
            try {
                known.client.connect().close();
                return known.client;
            } catch (IOException _) {
                // The service has died, so a new one is started.
                release(lease);
            }
        }
        lease.own(() -> release(lease));
        for (int attempt = 1; ; attempt++) {
            try {
                Connection found = findOrStart(lease);
                connections.put(lease, found);
                return found.client;
            } catch (IOException e) {
                if (attempt == ATTEMPTS) {
                    throw e;
                }
            }
        }
    }

    private synchronized void release(Lease lease) {
        Optional.ofNullable(connections.remove(lease)).ifPresent(known -> WorkerProtocol.disconnect(known.channel));
    }

    private Connection findOrStart(Lease lease) throws IOException {
        Mesh.Members job = lease.mesh().members();
        int first = IntStream.rangeClosed(0, job.self())
                .filter(member -> job.isNeighbour(member)
                        && job.process(member)
                                .space()
                                .equals(job.process(job.self()).space()))
                .findFirst()
                .orElseThrow();
        // The name has the form of the launcher's scratch folders, so that the folder is deleted after a kill.
        String name =
                job.process(first) + "-" + Long.toUnsignedString(job.id(first).getLeastSignificantBits()) + ".d";
        Path folder = Files.createDirectories(RuntimeDirectory.get().resolve(name));
        Path addressFile = folder.resolve("address");
        Path keyFile = folder.resolve(ServiceRuntime.KEY_FILE);
        // A file lock excludes only other processes. An interned string is one monitor for the whole JVM.
        synchronized (("yonder-offload " + folder).intern()) {
            try (FileChannel lockFile = FileChannel.open(
                            folder.resolve("lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
                    FileLock _ = lockFile.lock()) {
                try {
                    return connect(lease, Files.readString(addressFile), keyFile);
                } catch (IOException | IllegalArgumentException _) {
                    JobKey.random().write(keyFile);
                    String address = spawn(folder, first * IDS_PER_RANK + 1);
                    Files.writeString(addressFile, address);
                    return connect(lease, address, keyFile);
                }
            }
        }
    }

    private static Connection connect(Lease lease, String address, Path keyFile) throws IOException {
        ServiceClient client = new ServiceClient(
                HostPort.resolve("the local service's address", address),
                JobKey.read(keyFile),
                lease.settings().encryption(),
                lease.settings().timeout());
        ControlChannel channel = client.connect();
        try {
            // The answer proves that the service has counted this connection, and is not exiting.
            channel.ask(List.of("offer"));
            return new Connection(client, channel);
        } catch (IOException e) {
            channel.close();
            throw e;
        }
    }

    private String spawn(Path folder, long firstId) throws IOException {
        List<String> command = new ArrayList<>(List.of(Jvm.command()));
        command.addAll(jvmOptions());
        command.addAll(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"));
        command.addAll(List.of(ServiceRuntime.LOCAL_SERVICE, folder.toString(), "" + firstId));
        ProcessBuilder builder = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT);
        ServiceRuntime.forgetJob(builder.environment());
        Process process = builder.start();
        process.getOutputStream().close();
        return ServiceRuntime.awaitReport(process)
                .orElseThrow(() -> new IOException("its JVM ended; see standard error"));
    }

    private List<String> jvmOptions() throws IOException {
        Optional<ServiceRuntime> launcher = ServiceLoader.load(
                        ServiceRuntime.class, ServiceRuntime.class.getClassLoader())
                .findFirst();
        if (launcher.isPresent()) {
            return launcher.get().jvmOptions();
        }
        Bundle runtime = Stream.of(context.getBundles())
                .filter(bundle -> RUNTIME_BUNDLE.equals(bundle.getSymbolicName()))
                .findFirst()
                .orElseThrow(() -> new YonderException(
                        ErrorCode.NO_BACKEND,
                        "a local offload service needs the bundle " + RUNTIME_BUNDLE
                                + " (the feature yonder-support-workers); install it, or set offload.service"));
        Path unpacked = unpack(runtime);
        return List.of("@" + unpacked.resolve("jvm.options"), "-XX:-UsePerfData", "-cp", unpacked + "/*");
    }

    /** Copies a bundle's {@code lib} folder into this bundle's data area, once for each of its revisions. */
    private Path unpack(Bundle runtime) throws IOException {
        Path folder = context.getDataFile("workers-" + runtime.getBundleId() + "-" + runtime.getLastModified())
                .toPath()
                .toAbsolutePath();
        if (!Files.isDirectory(folder)) {
            Path temporary = Files.createTempDirectory(folder.getParent(), "draft");
            for (String entry : Collections.list(runtime.getEntryPaths("lib/"))) {
                try (InputStream in = runtime.getEntry(entry).openStream()) {
                    Files.copy(in, temporary.resolve(Path.of(entry).getFileName()));
                }
            }
            Files.move(temporary, folder, StandardCopyOption.ATOMIC_MOVE);
        }
        return folder;
    }
}
