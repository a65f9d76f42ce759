package dev.yonder.launcher.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.launcher.embed.Installation;
import dev.yonder.launcher.job.Usage;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Parameters;

@Command(
        name = "new-plugin",
        description =
                "Write a Maven project with a small worker plugin and its test. The plugin is named after the folder.",
        footer = "%nExample:%n  yonder new-plugin counter && cd counter && mvn package")
public final class NewPluginCommand implements Callable<Integer> {
    private static final Map<String, String> FILE_OF_TEMPLATE = Map.of(
            "pom.xml", "pom.xml",
            "README.md", "README.md",
            "CounterPlugin.java", "src/main/java/org/example/plugin/CounterPlugin.java",
            "CounterPluginTest.java", "src/test/java/org/example/plugin/CounterPluginTest.java");

    @Parameters(paramLabel = "DIR", description = "A folder that is new or empty.")
    Path folder = Path.of("");

    @Override
    public Integer call() throws IOException {
        String name = String.valueOf(folder.toAbsolutePath().normalize().getFileName())
                .toLowerCase(Locale.ROOT)
                .replaceAll("[^a-z0-9]+", "-")
                .replaceAll("^-|-$", "");
        name = name.isEmpty() || name.length() > 64 ? "counter" : name;
        Usage.require(!Files.exists(folder) || isEmptyFolder(), "%s exists, and is not an empty folder", folder);
        // Copied, so that the project builds wherever it is moved.
        Path lib = Files.createDirectories(folder.resolve("lib"));
        StringJoiner classPath = new StringJoiner("\n");
        for (Path jar : Installation.classPath()) {
            Files.copy(jar, lib.resolve(String.valueOf(jar.getFileName())));
            classPath.add("                <element>${project.basedir}/lib/" + jar.getFileName() + "</element>");
        }
        for (Map.Entry<String, String> entry : FILE_OF_TEMPLATE.entrySet()) {
            Path file = folder.resolve(entry.getValue());
            Files.createDirectories(file.toAbsolutePath().getParent());
            Files.writeString(
                    file,
                    template(entry.getKey())
                            .replace("PLUGIN_NAME", name)
                            .replace("YONDER_VERSION", Installation.version())
                            .replace("YONDER_JVM_FLAGS", String.join(" ", Installation.jvmFlags()))
                            .replace("YONDER_CLASS_PATH", classPath.toString()));
        }
        System.out.println("Wrote the plugin " + name + " to " + folder
                + ". Build and test it there with 'mvn package', on JDK 25.");
        return ExitCode.OK;
    }

    private boolean isEmptyFolder() {
        String[] entries = folder.toAbsolutePath().toFile().list();
        return entries != null && entries.length == 0;
    }

    private static String template(String name) throws IOException {
        try (InputStream in = NewPluginCommand.class.getResourceAsStream("template/" + name + ".txt")) {
            return new String(Objects.requireNonNull(in, name).readAllBytes(), UTF_8);
        }
    }
}
