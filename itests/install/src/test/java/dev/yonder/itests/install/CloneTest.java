package dev.yonder.itests.install;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Checkout;
import dev.yonder.harness.Command.Result;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Follows docs/install.md: clones, runs the demo, installs with Maven, and builds projects on that. */
final class CloneTest {
    @AutoClose
    private static final Workstation MACHINE = new Workstation();

    private static Path clone;
    private static String yonder;
    private static Result demo;
    private static boolean hasDemoFetchedSpark;

    @BeforeAll
    static void cloneRunAndInstall() throws IOException {
        MACHINE.linkRepository();
        clone = MACHINE.cloneCheckout("my clone");
        demo = MACHINE.run(clone.resolve("yonder").toString(), "demo").succeeded();
        hasDemoFetchedSpark = MACHINE.linkSparkUnlessFetched();
        // The first build has made the class caches, which are not installed.
        MACHINE.maven(clone, "--quiet", "install", "-Dmaven.test.skip", "-Dexec.skip");
        yonder = clone.resolve("yonder").toString();
    }

    @Test
    void shouldBuildItselfForTheDemoAndLeaveGitClean() {
        assertThat(demo.err()).startsWith("yonder: building");
        Demo.assertRan(demo);
        assertThat(MACHINE.run("git", "-C", clone.toString(), "status", "--porcelain")
                        .succeeded()
                        .out())
                .isEmpty();
    }

    @Test
    void shouldFetchNoSparkForTheDemo() {
        assertThat(hasDemoFetchedSpark).isFalse();
    }

    @Test
    void shouldBuildTheSameBytesAsTheCheckout() throws IOException {
        List<Path> built = find(clone, "(.*/)?target/[^/]*\\.(jar|zip|tar\\.gz)").stream()
                .map(clone::relativize)
                .toList();

        assertThat(built).contains(Path.of("launcher/target/dist.tar.gz"), Path.of("launcher/target/yonder-kar.zip"));
        assertThat(built).anyMatch(file -> file.toString().endsWith("-sources.jar"));
        assertThat(built).anyMatch(file -> file.toString().endsWith("-javadoc.jar"));
        assertThat(built.stream().map(Checkout.root()::resolve))
                .as("what the checkout's build has made, which must have gone as far as 'mvn verify'")
                .allMatch(Files::exists);
        List<Path> different = new ArrayList<>();
        for (Path file : built) {
            if (Files.mismatch(clone.resolve(file), Checkout.root().resolve(file)) >= 0) {
                different.add(file);
            }
        }
        assertThat(different).isEmpty();
    }

    @Test
    void shouldInstallWhatTheBomListsWithSourcesAndThePublicJavadoc() throws IOException {
        String bom = Files.readString(installed("yonder-bom", ".pom"));
        List<String> listed = matches(bom, "<dependency><groupId>dev.yonder</groupId><artifactId>([^<]+)");

        assertThat(find(MACHINE.installed(), ".*(?<!-sources|-javadoc)\\.jar").stream()
                        .map(jar ->
                                MACHINE.installed().relativize(jar).getName(0).toString()))
                .containsExactlyInAnyOrderElementsOf(listed);
        assertThat(matches(bom, "(<dependency>)")).hasSameSizeAs(listed);
        assertThat(entries("yonder-core", "-sources.jar")).contains("dev/yonder/core/ring/OperationRing.java");
        assertThat(entries("yonder-api", "-sources.jar")).contains("dev/yonder/Yonder.java");
        assertThat(entries("yonder-api", "-javadoc.jar"))
                .contains("dev/yonder/Yonder.html")
                .noneMatch(name -> name.contains("/internal/"));
        assertThat(entries("yonder-spi", "-javadoc.jar")).contains("dev/yonder/spi/Backend.html");
    }

    @Test
    void shouldRunAProjectWithOneDependencyUnderJavaAndUnderYonder() throws IOException {
        Path project = writeProject("tickets", manualXml("<project"));
        Files.copy(Checkout.root().resolve("examples/Tickets.java"), project.resolve("src/main/java/Tickets.java"));
        assertThat(matches(Files.readString(project.resolve("pom.xml")), "(<dependency>)"))
                .hasSize(1);
        MACHINE.maven(project, "package");
        String jar = project.resolve("target/tickets.jar").toString();
        List<String> java =
                List.of(Path.of(System.getProperty("java.home"), "bin", "java").toString());

        assertThat(MACHINE.run(java, "-jar", jar, "2").succeeded().out()).isEqualTo("ticket 0\nticket 1\n");
        assertThat(MACHINE.run(java, "--sun-misc-unsafe-memory-access=allow", "-jar", jar, "1"))
                .isEqualTo(new Result(0, "ticket 0\n", ""));
        assertThat(MACHINE.run(yonder, "run", "-n", "2", jar).succeeded().out().lines())
                .containsExactlyInAnyOrder("ticket 0", "ticket 1");
    }

    @Test
    void shouldGiveVersionsThroughTheBom() throws IOException {
        Path project = writeProject("backend", """
                <project>
                  <modelVersion>4.0.0</modelVersion>
                  <groupId>org.example</groupId><artifactId>backend</artifactId><version>1</version>
                  %s
                </project>""".formatted(manualXml("<dependencyManagement")));

        MACHINE.maven(
                project,
                "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath",
                "-Dmdep.outputFile=path");

        assertThat(Files.readString(project.resolve("path")).split(":", -1))
                .containsExactly(
                        installed("yonder-spi", ".jar").toString(),
                        installed("yonder-api", ".jar").toString());
    }

    @Test
    void shouldBuildANewPluginFromTheRepositoryOnceItsLibIsDeleted() {
        MACHINE.run(yonder, "new-plugin", "counter").succeeded();
        MACHINE.run("rm", "-r", "counter/lib").succeeded();

        assertThat(MACHINE.maven(MACHINE.home().resolve("counter"), "package"))
                .contains("Tests run: 1, Failures: 0, Errors: 0, Skipped: 0");
    }

    private static Path writeProject(String name, String pom) throws IOException {
        Path project = MACHINE.home().resolve(name);
        Files.createDirectories(project.resolve("src/main/java"));
        Files.writeString(project.resolve("pom.xml"), pom);
        return project;
    }

    private static String manual() throws IOException {
        return Files.readString(Checkout.root().resolve("docs/install.md"));
    }

    private static String manualXml(String start) throws IOException {
        return matches(manual(), "(?s)```xml\n(" + start + ".*?)```").getFirst();
    }

    private static List<String> matches(String text, String pattern) {
        return Pattern.compile(pattern)
                .matcher(text)
                .results()
                .map(match -> match.group(1))
                .toList();
    }

    private static Path installed(String artifact, String ending) throws IOException {
        List<Path> files =
                find(MACHINE.installed(), artifact + "/([^/]+)/" + artifact + "-\\1" + Pattern.quote(ending));
        assertThat(files).as(artifact + ending).hasSize(1);
        return files.getFirst();
    }

    private static List<String> entries(String artifact, String ending) throws IOException {
        try (ZipFile jar = new ZipFile(installed(artifact, ending).toFile())) {
            return jar.stream().map(ZipEntry::getName).toList();
        }
    }

    private static List<Path> find(Path tree, String relativeName) throws IOException {
        try (Stream<Path> files = Files.walk(tree)) {
            return files.filter(file -> tree.relativize(file).toString().matches(relativeName))
                    .toList();
        }
    }
}
