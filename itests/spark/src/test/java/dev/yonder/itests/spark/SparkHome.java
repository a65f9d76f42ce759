package dev.yonder.itests.spark;

import dev.yonder.harness.Checkout;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.spi.ToolProvider;
import org.apache.commons.io.FileUtils;

/** An installation of Spark, made of links to the tests' jars. It has none of Yonder, which comes with each application. */
final class SparkHome {
    static final Path FOLDER = Path.of(System.getenv("SPARK_HOME"));

    /** The log of every driver and executor. */
    static final Path LOG = Path.of(System.getenv("SPARK_TEST_LOG"));

    /** Yonder, and the tests with their libraries. */
    static final List<Path> APPLICATION_JARS = install();

    private SparkHome() {}

    private static List<Path> install() {
        Path classes = FOLDER.resolveSibling("test-classes");
        Path tests = FOLDER.resolve("tests.jar");
        List<Path> application = new ArrayList<>(
                List.of(Checkout.root().resolve("integrations/spark/target/yonder-spark-all.jar"), tests));
        try {
            FileUtils.deleteDirectory(FOLDER.toFile());
            Files.createDirectories(FOLDER.resolve("jars"));
            Files.createDirectories(FOLDER.resolve("conf"));
            Files.createFile(FOLDER.resolve("RELEASE"));
            Files.copy(classes.resolve("log4j2.properties"), FOLDER.resolve("conf/log4j2.properties"));
            for (String entry : System.getProperty("surefire.test.class.path").split(":", -1)) {
                Path jar = Path.of(entry);
                String name = String.valueOf(jar.getFileName());
                if (name.matches("(yonder-itests-harness|assertj-core|junit-jupiter-api|opentest4j)-.*")) {
                    application.add(jar);
                } else if (name.endsWith(".jar")
                        && !name.matches("(yonder|junit|org\\.osgi|osgi\\.|org\\.apache\\.felix).*")) {
                    Files.createSymbolicLink(FOLDER.resolve("jars").resolve(name), jar);
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        ToolProvider jar = ToolProvider.findFirst("jar").orElseThrow();
        if (jar.run(System.out, System.err, "cf", tests.toString(), "-C", classes.toString(), "dev") != 0) {
            throw new IllegalStateException("cannot make " + tests);
        }
        return application;
    }
}
