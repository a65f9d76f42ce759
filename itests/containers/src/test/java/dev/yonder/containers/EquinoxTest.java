package dev.yonder.containers;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Checkout;
import dev.yonder.harness.Command;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The KAR's bundles in a bare Equinox, with Config Admin and with File Install to read the settings. */
final class EquinoxTest extends ContainerContract {
    @Override
    Command start(String configuration) throws IOException {
        Files.writeString(Files.createDirectory(deployFolder()).resolve("dev.yonder.cfg"), configuration);
        return launch();
    }

    @Override
    Command launch() throws IOException {
        List<String> line = new ArrayList<>(List.of(
                jdkTool("java"),
                "@" + DISTRIBUTION.resolve("lib/jvm.options"),
                "-XX:-UsePerfData",
                "-cp",
                String.join(
                        ":",
                        DOWNLOADS.resolve("slf4j-api.jar").toString(),
                        DOWNLOADS.resolve("slf4j-simple.jar").toString(),
                        Checkout.testClassPath()),
                EquinoxMain.class.getName(),
                DOWNLOADS.resolve("org.apache.felix.configadmin.jar").toString(),
                DOWNLOADS.resolve("org.apache.felix.fileinstall.jar").toString()));
        bundlesInKar().forEach(jar -> line.add(jar.toString()));
        return sandbox.startProgram(Map.of(), line);
    }

    @Override
    void stop() {
        container.process().toHandle().destroy();
    }

    @Override
    Path deployFolder() {
        return sandbox.directory().resolve("deploy");
    }

    @Override
    void checkLog(Command.Result result, String... absent) {
        assertThat(result.out()).contains("running org.eclipse.osgi");
        assertThat(result.out() + result.err())
                .doesNotContain("ERROR", "Exception")
                .doesNotContain(absent);
    }
}
