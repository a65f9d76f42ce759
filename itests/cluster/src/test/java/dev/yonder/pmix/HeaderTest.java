package dev.yonder.pmix;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.yonder.harness.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** The C compiler checks the binding's numbers against the installed {@code pmix.h}. */
class HeaderTest {
    @Test
    void shouldAgreeWithTheHeader() throws IOException {
        Path include = Path.of(System.getProperty(
                "yonder.test.pmixInclude",
                "/usr/lib/" + (System.getProperty("os.arch").equals("amd64") ? "x86_64" : "aarch64")
                        + "-linux-gnu/pmix2/include"));
        assumeTrue(Files.exists(include.resolve("pmix.h")), "needs libpmix-dev, with pmix.h in " + include);
        Map<String, Object> expected = new LinkedHashMap<>();
        expected.put("sizeof(pmix_proc_t)", Libpmix.PROC_BYTES);
        expected.put("offsetof(pmix_proc_t, rank)", Libpmix.PROC_RANK);
        expected.put("sizeof(pmix_value_t)", Libpmix.VALUE_BYTES);
        expected.put("offsetof(pmix_value_t, data)", Libpmix.VALUE_DATA);
        expected.put("offsetof(pmix_value_t, data.bo.bytes)", Libpmix.VALUE_DATA);
        expected.put("offsetof(pmix_value_t, data.bo.size)", Libpmix.VALUE_SIZE);
        expected.put("sizeof(pmix_info_t)", Libpmix.INFO_BYTES);
        expected.put("offsetof(pmix_info_t, value)", Libpmix.INFO_VALUE);
        expected.put("sizeof(pmix_data_type_t)", Short.BYTES);
        expected.put("sizeof(pmix_scope_t)", Byte.BYTES);
        expected.put("(int) (PMIX_RANK_WILDCARD)", Libpmix.RANK_WILDCARD);
        expected.put("PMIX_BOOL", Libpmix.BOOL);
        expected.put("PMIX_BYTE_OBJECT", Libpmix.BYTE_OBJECT);
        expected.put("PMIX_UINT32", Libpmix.UINT32);
        expected.put("PMIX_GLOBAL", Libpmix.GLOBAL);
        expected.put("__builtin_strcmp(PMIX_JOB_SIZE, \"" + Libpmix.JOB_SIZE + "\")", 0);
        expected.put("__builtin_strcmp(PMIX_COLLECT_DATA, \"" + Libpmix.COLLECT_DATA + "\")", 0);
        StringBuilder source = new StringBuilder("#include <stddef.h>\n#include <pmix.h>\n");
        expected.forEach(
                (what, value) -> source.append("_Static_assert(%s == %s, \"differs\");\n".formatted(what, value)));

        try (Sandbox sandbox = new Sandbox()) {
            Files.writeString(sandbox.directory().resolve("check.c"), source);
            sandbox.startProgram(Map.of(), List.of("cc", "-fsyntax-only", "-I" + include, "check.c"))
                    .awaitExit()
                    .succeeded();
        }
    }
}
