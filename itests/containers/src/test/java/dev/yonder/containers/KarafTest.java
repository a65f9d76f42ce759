package dev.yonder.containers;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Command;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Karaf as it is downloaded, with the changes of docs/containers.md, no listener and no repository but the KAR. */
final class KarafTest extends ContainerContract {
    private final Path home = sandbox.directory().resolve("karaf");

    @Override
    Command start(String configuration) throws IOException {
        Files.createDirectory(home);
        String archive = DOWNLOADS.resolve("apache-karaf.tar.gz").toString();
        sandbox.startProgram(Map.of(), List.of("tar", "-xzf", archive, "--strip-components=1", "-C", home.toString()))
                .awaitExit()
                .succeeded();
        prepareForYonder();
        cutOffNetwork();
        Files.writeString(home.resolve("etc/dev.yonder.cfg"), configuration);
        Files.copy(KAR, home.resolve("deploy/yonder.kar"));
        return launch();
    }

    @Override
    Command launch() throws IOException {
        String flags = Files.readString(DISTRIBUTION.resolve("lib/jvm.options")).strip();
        return sandbox.startProgram(
                Map.of(
                        "EXTRA_JAVA_OPTS",
                        flags + " -XX:TieredStopAtLevel=1 -XX:-UsePerfData -Duser.home=" + home,
                        "KARAF_EXEC",
                        "exec"),
                List.of(home.resolve("bin/karaf").toString(), "server"));
    }

    private void prepareForYonder() throws IOException {
        edit("bin/inc", "-Djava.security.manager=allow \"", "\"");
        edit("etc/org.apache.felix.eventadmin.impl.EventAdmin.cfg", "AddSubject=true", "AddSubject=false");
        edit(
                "etc/config.properties",
                "\norg.osgi.framework.bootdelegation = ",
                "\norg.osgi.framework.bootdelegation = jdk.internal.misc, ");
    }

    private void cutOffNetwork() throws IOException {
        edit("etc/org.apache.karaf.features.cfg", "ssh/4.4.10, ", "");
        edit("etc/org.apache.karaf.features.cfg", "management/4.4.10, ", "");
        append("etc/custom.properties", "karaf.shutdown.port=-1");
        append("etc/org.ops4j.pax.url.mvn.cfg", "org.ops4j.pax.url.mvn.offline=true");
        append("etc/org.ops4j.pax.url.mvn.cfg", "org.ops4j.pax.url.mvn.repositories=${karaf.home.uri}system@id=local");
    }

    @Override
    Path deployFolder() {
        return home.resolve("deploy");
    }

    @Override
    void checkLog(Command.Result result) throws IOException {
        List<String> log = Files.readAllLines(home.resolve("data/log/karaf.log"));
        assertThat(featuresInKar())
                .contains("yonder-core", "yonder-support-workers")
                .allSatisfy(feature -> assertThat(log)
                        .anyMatch(line -> line.contains("Adding features") && line.contains(feature + "/")));
        assertThat(log).noneMatch(line -> line.contains("| ERROR |") || line.contains("Unable to install"));
        assertThat(result.out() + result.err()).doesNotContain("Exception");
    }

    private static List<String> featuresInKar() throws IOException {
        List<String> features = new ArrayList<>();
        try (FileSystem kar = FileSystems.newFileSystem(KAR);
                Stream<Path> files = Files.walk(kar.getPath("/"))) {
            for (Path file : files.filter(entry -> entry.toString().endsWith("-features.xml"))
                    .toList()) {
                Pattern.compile("<feature name=\"([^\"]+)")
                        .matcher(Files.readString(file))
                        .results()
                        .forEach(match -> features.add(match.group(1)));
            }
        }
        return features;
    }

    private void edit(String file, String from, String to) throws IOException {
        String text = Files.readString(home.resolve(file));
        assertThat(text).as(file).contains(from);
        Files.writeString(home.resolve(file), text.replace(from, to));
    }

    private void append(String file, String line) throws IOException {
        Files.writeString(home.resolve(file), "\n" + line + "\n", StandardOpenOption.APPEND);
    }
}
