package dev.yonder.itests.structure;

import static java.lang.constant.ConstantDescs.MTD_void;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.classfile.ClassBuilder;
import java.lang.classfile.ClassFile;
import java.lang.constant.ClassDesc;
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

final class ImportsTest {
    private static List<Part> parts;
    private static ImportRules rules;

    @BeforeAll
    static void readProduct() throws IOException {
        parts = Part.readAll();
        rules = new ImportRules(parts);
    }

    @Test
    void shouldPointOneWay() {
        assertThat(parts)
                .filteredOn(part -> part.classes().isEmpty())
                .extracting(Part::folder)
                .containsExactly("support/agrona");
        assertThat(parts).flatMap(rules::violationsOf).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            api,              dev/yonder/spi/Backend
            api,              org/osgi/framework/Bundle
            api,              org/agrona/DirectBuffer
            spi,              dev/yonder/core/ring/OperationRing
            core,             dev/yonder/transport/shm/ShmTransport
            core,             java/io/ObjectInputStream
            services/window,  dev/yonder/services/dpu/DpuService
            services/storage, dev/yonder/backend/threads/ThreadsBackend
            transport/tcp,    dev/yonder/transport/shm/ShmTransport
            storage/uring,    dev/yonder/core/ring/OperationRing
            dpu/soft,         com/lmax/disruptor/RingBuffer
            plugins/rdmo,     dev/yonder/settings/Settings
            support/linux,    dev/yonder/Yonder
            launcher/embed,   dev/yonder/core/ring/OperationRing
            launcher/embed,   dev/yonder/launcher/job/Launch
            launcher/service, picocli/CommandLine
            launcher/cli,     dev/yonder/benchmarks/BenchCommand
            """)
    void shouldCatchAForbiddenClassInAFieldOrInCode(String folder, String used) {
        ClassDesc type = ClassDesc.ofInternalName(used);
        String violation = folder + ": Intruder uses " + used;

        assertThat(check(folder, intruder -> intruder.withField("field", type.arrayType(), 0)))
                .containsExactly(violation);
        assertThat(check(
                        folder,
                        intruder -> intruder.withMethodBody(
                                "call",
                                MTD_void,
                                0,
                                code -> code.invokestatic(type, "method", MTD_void)
                                        .return_())))
                .containsExactly(violation);
    }

    @ParameterizedTest
    @ValueSource(strings = {"shm", "storage-uring", "dev.yonder.transport.tcp.TcpTransport"})
    void shouldCatchABackendsNameInTheCore(String name) {
        assertThat(check("core", intruder -> intruder.constantPool().stringEntry(name)))
                .containsExactly("core: Intruder names the backend " + name);
    }

    @Test
    void shouldCatchANewKindOfPart() {
        assertThat(check("caches/lru", _ -> {})).containsExactly("caches/lru has no rule");
    }

    private static List<String> check(String folder, Consumer<ClassBuilder> members) {
        byte[] bytes = ClassFile.of().build(ClassDesc.of("Intruder"), members);
        return rules.violationsOf(new Part(folder, List.of(ClassFile.of().parse(bytes))));
    }
}
