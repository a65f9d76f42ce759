package dev.yonder.launcher.cli;

import dev.yonder.control.JobKey;
import dev.yonder.control.offload.ServiceClient;
import dev.yonder.control.process.RuntimeDirectory;
import dev.yonder.settings.Encryption;
import dev.yonder.settings.HostPort;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Says where a service is, for the commands that ask one. */
final class ServiceOptions {
    private static final Duration TIMEOUT = Duration.ofSeconds(10);

    @Option(
            names = "--at",
            paramLabel = "HOST:PORT",
            description = "The service to ask; by default, yours on this machine.")
    @Nullable
    String at;

    @Option(names = "--key-file", paramLabel = "FILE", description = "Its key, with --at.")
    @Nullable
    Path keyFile;

    /** Returns where this user's service on this machine leaves its address, and on a second line its key file. */
    static Path record() throws IOException {
        return RuntimeDirectory.get().resolve("service");
    }

    static Optional<ServiceClient> running() throws IOException {
        try {
            String[] lines = Files.readString(record()).split("\n", 2);
            ServiceClient client = client(lines[0], Path.of(lines[lines.length - 1]));
            client.connect().close();
            return Optional.of(client);
        } catch (IOException | IllegalArgumentException _) {
            return Optional.empty();
        }
    }

    private static ServiceClient client(String address, Path keyFile) throws IOException {
        return new ServiceClient(HostPort.resolve("--at", address), JobKey.read(keyFile), Encryption.REMOTE, TIMEOUT);
    }

    ServiceClient find() throws IOException {
        if (at == null && keyFile == null) {
            return running()
                    .orElseThrow(() ->
                            new IOException("no offload service of yours runs here; start one with 'yonder service'"));
        }
        if (at == null || keyFile == null) {
            throw new IllegalArgumentException("give both --at and --key-file, or neither");
        }
        ServiceClient client = client(at, keyFile);
        try {
            client.connect().close();
        } catch (IOException e) {
            throw new IOException("cannot reach the service at " + at + ": " + e.getMessage(), e);
        }
        return client;
    }
}
