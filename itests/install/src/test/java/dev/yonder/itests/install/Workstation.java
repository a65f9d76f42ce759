package dev.yonder.itests.install;

import dev.yonder.harness.Checkout;
import dev.yonder.harness.Command.Result;
import dev.yonder.harness.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** A user's machine, with git, Maven and a Maven repository that has no Yonder. Thread-safe. */
final class Workstation implements AutoCloseable {
    private static final Duration BUILD_LIMIT = Duration.ofMinutes(10);
    private static final Path OWN_GROUP = Path.of("dev/yonder");
    private static final Path SPARK_GROUP = Path.of("org/apache/spark");
    private static final Path REAL_REPOSITORY = Path.of(
                    System.getProperty("yonder.test.repository", System.getProperty("user.home") + "/.m2/repository"))
            .toAbsolutePath();

    private final Sandbox sandbox = new Sandbox();
    private final Path repository = sandbox.directory().resolve("repository");

    Path home() {
        return sandbox.directory();
    }

    /** Returns where {@code mvn install} puts Yonder's artifacts. */
    Path installed() {
        return repository.resolve(OWN_GROUP);
    }

    private Path spark() {
        return repository.resolve(SPARK_GROUP);
    }

    /** Links every group but Yonder's and Spark's to the build's own repository, so that nothing is fetched twice or installed there. */
    void linkRepository() throws IOException {
        Files.createDirectories(installed());
        Files.createDirectories(spark().getParent());
        for (String parent : List.of("", "dev", "org", "org/apache")) {
            Path folder = REAL_REPOSITORY.resolve(parent);
            if (!Files.isDirectory(folder)) {
                continue;
            }
            try (Stream<Path> groups = Files.list(folder)) {
                for (Path group : groups.toList()) {
                    Path link = repository.resolve(REAL_REPOSITORY.relativize(group));
                    if (!Files.exists(link) && !link.equals(spark())) {
                        Files.createSymbolicLink(link, group);
                    }
                }
            }
        }
    }

    /** Links Spark's group too, unless a build has fetched it. Returns whether one has. */
    boolean linkSparkUnlessFetched() throws IOException {
        boolean isFetched = Files.exists(spark());
        if (!isFetched) {
            Files.createSymbolicLink(spark(), REAL_REPOSITORY.resolve(SPARK_GROUP));
        }
        return isFetched;
    }

    /** Commits the checkout as it is now, uncommitted changes included, to a new repository, and clones that by its URL. */
    Path cloneCheckout(String folder) {
        Path origin = home().resolve("origin.git");
        run("git", "init", "--quiet", "--bare", origin.toString()).succeeded();
        List<String> git = List.of(
                "git",
                "-C",
                Checkout.root().toString(),
                "--work-tree=.",
                "--git-dir=" + origin,
                "-c",
                "user.name=test",
                "-c",
                "user.email=test@example.invalid");
        run(git, "add", "--all").succeeded();
        run(git, "commit", "--quiet", "--message", "The checkout").succeeded();
        run("git", "clone", "--quiet", origin.toUri().toString(), folder).succeeded();
        return home().resolve(folder);
    }

    /** Runs Maven in a project, fails unless it succeeds, and returns its log. */
    String maven(Path project, String... arguments) {
        return run(List.of("env", "--chdir=" + project, "mvn", "-B", "--no-transfer-progress"), arguments)
                .succeeded()
                .out();
    }

    Result run(String... line) {
        return run(List.of(), line);
    }

    Result run(List<String> first, String... rest) {
        Map<String, String> environment = Map.of(
                "YONDER_NO_BUILD", "",
                "GIT_CONFIG_GLOBAL", "/dev/null",
                "GIT_CONFIG_NOSYSTEM", "1",
                "MAVEN_OPTS",
                        System.getenv().getOrDefault("MAVEN_OPTS", "")
                                + " -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Dmaven.repo.local=" + repository);
        return sandbox.startProgram(
                        environment,
                        Stream.concat(first.stream(), Stream.of(rest)).toList())
                .awaitExit(BUILD_LIMIT);
    }

    @Override
    public void close() {
        sandbox.close();
    }
}
