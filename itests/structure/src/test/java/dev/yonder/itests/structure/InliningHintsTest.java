package dev.yonder.itests.structure;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Job;
import java.io.IOException;
import java.lang.classfile.ClassModel;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The JVM ignores a hint that names no method, so a renamed one would only show as lost speed. */
final class InliningHintsTest {
    @Test
    void shouldNameMethodsThatExist() throws IOException {
        Set<String> methods = Part.readAll().stream()
                .flatMap(part -> part.classes().stream())
                .flatMap(InliningHintsTest::methodsOf)
                .collect(Collectors.toSet());
        List<String> hinted = optionsOfARank().stream()
                .filter(option -> option.matches("-XX:CompileCommand=(dont)?inline,.*"))
                .map(option -> option.substring(option.indexOf(',') + 1))
                .toList();
        assertThat(hinted).isNotEmpty().allMatch(methods::contains);
    }

    private static List<String> optionsOfARank() {
        try (Job job = Job.start(1)) {
            return job.ask(
                    0, _ -> List.copyOf(ManagementFactory.getRuntimeMXBean().getInputArguments()));
        }
    }

    private static Stream<String> methodsOf(ClassModel type) {
        String name = type.thisClass().asInternalName().replace('/', '.');
        return type.methods().stream()
                .map(method -> name + "::" + method.methodName().stringValue());
    }
}
