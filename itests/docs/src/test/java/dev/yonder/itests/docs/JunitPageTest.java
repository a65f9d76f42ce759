package dev.yonder.itests.docs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertTimeoutPreemptively;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.yonder.harness.Await;
import java.io.IOException;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;
import org.junit.platform.commons.support.ReflectionSupport;

/** Compiles the test class of docs/junit.md exactly as it is shown, and runs its tests. */
final class JunitPageTest {
    private static final String SHOWN = "TicketsTest";

    @TestFactory
    Stream<DynamicTest> shouldPassTheTestsThatThePageShows(@TempDir Path folder)
            throws IOException, ClassNotFoundException {
        String code = Page.named("docs/junit.md").blocks().getFirst().text();
        Path source = Files.writeString(folder.resolve(SHOWN + ".java"), code);
        Mismatches.assertNone(JavaBlocksTest.compile(List.of(source), folder));

        Class<?> shown;
        try (URLClassLoader loader = new URLClassLoader(
                new URL[] {folder.toUri().toURL()}, getClass().getClassLoader())) {
            shown = loader.loadClass(SHOWN);
        }
        List<Method> tests = Stream.of(shown.getDeclaredMethods())
                .filter(method -> method.isAnnotationPresent(Test.class))
                .toList();

        assertThat(tests).isNotEmpty();
        return tests.stream()
                .map(test -> dynamicTest(
                        test.getName(),
                        () -> assertTimeoutPreemptively(
                                Await.DEADLINE,
                                () -> ReflectionSupport.invokeMethod(test, ReflectionSupport.newInstance(shown)))));
    }
}
