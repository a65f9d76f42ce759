package dev.yonder.cli;

import dev.yonder.harness.Checkout;
import dev.yonder.harness.Command;
import dev.yonder.harness.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;

/** Gives each test a sandbox. */
abstract class SandboxTest {
    final Sandbox sandbox = new Sandbox();

    @AfterEach
    void closeSandbox() {
        sandbox.close();
    }

    /** Starts {@code ./yonder run OPTIONS} on a class of the tests. */
    Command run(String options, Class<?> program, String... arguments) {
        List<String> line = new ArrayList<>(List.of(("run " + options).split(" ", -1)));
        line.addAll(sandbox.program(program));
        line.addAll(List.of(arguments));
        return sandbox.start(line);
    }

    /** Returns the command that starts a class of the tests with plain {@code java} and Yonder's flags. */
    static List<String> java(Class<?> program) {
        return new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "@" + Distribution.LIB.resolve("jvm.options"),
                "-XX:TieredStopAtLevel=1",
                "-cp",
                Distribution.LIB + "/*:" + Checkout.testClassPath(),
                program.getName()));
    }

    /** Writes a file where the commands run, and returns its name. */
    String write(String name, String text) throws IOException {
        Files.writeString(sandbox.directory().resolve(name), text);
        return name;
    }
}
