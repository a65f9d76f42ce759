package dev.yonder.benchmarks.compare;

import dev.yonder.benchmarks.Ranks;
import dev.yonder.benchmarks.handles.ValkeyProgram;
import dev.yonder.launcher.embed.Installation;
import dev.yonder.launcher.embed.Scratch;
import dev.yonder.launcher.job.Launch;
import dev.yonder.launcher.job.Usage;
import dev.yonder.launcher.jvm.ClassPath;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import redis.clients.jedis.Jedis;

/** An installed Valkey. */
final class Valkey {
    private static final String SERVER = "valkey-server";
    private static final Duration MOST_WAIT = Duration.ofMinutes(1);
    private static final Duration POLL = Duration.ofMillis(10);

    final String version;

    private final Path program;

    /** With no prefix, looks in the user's cache and then on the path. */
    Valkey(@Nullable Path prefix) throws IOException, InterruptedException {
        program = (prefix == null ? find() : prefix.toAbsolutePath().resolve("bin")).resolve(SERVER);
        Usage.require(Files.isExecutable(program), "--valkey is %s, which has no bin/%s", prefix, SERVER);
        String banner = Commands.output(new ProcessBuilder(program.toString(), "--version"));
        Matcher found = Pattern.compile("v=(\\S+)").matcher(banner);
        version = found.find() ? found.group(1) : "";
    }

    private static Path find() throws IOException {
        return Prefixes.findBin("valkey", bin -> Files.isExecutable(bin.resolve(SERVER)))
                .orElseThrow(() -> new IOException("the case hit needs Valkey; give --valkey, or install it with:"
                        + " micromamba create -y -c conda-forge -p " + Prefixes.cached("valkey") + " " + SERVER));
    }

    /** A server on loopback that saves nothing. It ends when it is closed, or when this JVM exits. */
    final class Server implements AutoCloseable {
        private final InetAddress address = InetAddress.getLoopbackAddress();
        private final Path log = Scratch.newFolder().resolve("log");
        private final int port;
        private final Process process;
        private final Thread ender;

        Server() throws IOException {
            try (ServerSocket free = new ServerSocket(0, 1, address)) {
                port = free.getLocalPort();
            }
            process = new ProcessBuilder(
                            program.toString(),
                            "--bind",
                            address.getHostAddress(),
                            "--port",
                            "" + port,
                            "--save",
                            "",
                            "--appendonly",
                            "no")
                    .directory(log.resolveSibling(".").toFile())
                    .redirectInput(Commands.NO_INPUT)
                    .redirectErrorStream(true)
                    .redirectOutput(log.toFile())
                    .start();
            ender = new Thread(process::destroy);
            Runtime.getRuntime().addShutdownHook(ender);
        }

        /** Waits until the server says that it listens, since another program may have taken its port. */
        Ranks startClient() throws IOException, InterruptedException {
            for (long start = System.nanoTime();
                    !Files.readString(log).contains("Ready to accept");
                    Thread.sleep(POLL)) {
                if (!process.isAlive() || System.nanoTime() - start > MOST_WAIT.toNanos()) {
                    throw new IOException(
                            program + " did not start: " + Files.readString(log).strip());
                }
            }
            Launch launch = Launch.of(ValkeyProgram.class)
                    .classPath(ClassPath.of(List.of(Installation.jarOf(Jedis.class))))
                    .jvmOption("-Dslf4j.internal.verbosity=ERROR")
                    .arguments(List.of(address.getHostAddress(), "" + port));
            return Ranks.launch("Valkey's client", launch, 1);
        }

        @Override
        public void close() {
            process.destroy();
            process.onExit().join();
            Runtime.getRuntime().removeShutdownHook(ender);
        }
    }
}
