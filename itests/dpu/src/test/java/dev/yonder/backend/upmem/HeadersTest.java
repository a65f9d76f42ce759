package dev.yonder.backend.upmem;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.yonder.dpu.DpuError;
import dev.yonder.itests.dpu.TestDouble;
import java.io.IOException;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemoryLayout.PathElement;
import java.lang.foreign.StructLayout;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Has gcc hold the binding to UPMEM's own headers. */
class HeadersTest {
    @TempDir
    Path folder;

    /** The property {@code yonder.test.upmem.headers} names the {@code include/dpu} of SDK 2025.1. */
    @Test
    void layoutsConstantsErrorsAndPrototypesAreThoseOf2025() throws IOException {
        String headers = System.getProperty("yonder.test.upmem.headers", "");
        assumeTrue(!headers.isEmpty(), "needs the UPMEM SDK: set yonder.test.upmem.headers");
        Map<String, Number> facts = facts(Sdk.V2024_2);
        Stream.of(Abi.BLOCK, Abi.GET_BLOCK).forEach(layout -> describe(layout, facts));
        facts.put("DPU_XFER_PARALLEL", Abi.XFER_PARALLEL);
        facts.put("DPU_SG_XFER_DISABLE_LENGTH_CHECK", Abi.SG_XFER_DISABLE_LENGTH_CHECK);
        compile(headers, facts);
        // The contract runs on the double, so this ties every descriptor to its prototype.
        TestDouble.gcc(
                "-fsyntax-only",
                "-DSDK=2025",
                "-DSDK_HEADERS",
                "-I" + headers,
                TestDouble.source().toString());
    }

    @Test
    void layoutsConstantsAndErrorsAreThoseOf2020() throws IOException {
        String sdk = System.getProperty("yonder.test.upmem.sdk", "");
        assumeTrue(!sdk.isEmpty(), "needs the UPMEM SDK: set yonder.test.upmem.sdk");
        compile(sdk + "/include/dpu", facts(Sdk.V2020));
    }

    @Test
    void errorNumbersShiftWithTheSdk() {
        assertEquals(Optional.of(DpuError.SG_NOT_MRAM_SYMBOL), Sdk.V2024_2.error(42));
        assertEquals(Optional.of(DpuError.DPU_FAULT), Sdk.V2024_2.error(0x8003_0017));
        assertEquals(Optional.of(DpuError.NO_PROGRAM_LOADED), Sdk.V2023.error(14));
        assertEquals(Optional.of(DpuError.SG_NOT_MRAM_SYMBOL), Sdk.V2023.error(40));
        assertEquals(Optional.of(DpuError.NO_THREAD_PER_RANK), Sdk.V2020.error(31));
        assertEquals(Optional.of(DpuError.TRANSFER_ALREADY_SET), Sdk.V2021.error(13));
        assertEquals(Optional.empty(), Sdk.V2021.error(14));
        assertEquals(Optional.empty(), Sdk.V2024_2.error(43));
    }

    /** Returns C expressions with the values that the binding takes them to have. */
    private static Map<String, Number> facts(Sdk sdk) {
        Map<String, Number> facts = new LinkedHashMap<>(Map.of(
                "(int) DPU_ALLOCATE_ALL", Abi.ALLOCATE_ALL,
                "DPU_ASYNCHRONOUS", Abi.ASYNCHRONOUS,
                "DPU_SYNCHRONOUS", Abi.SYNCHRONOUS,
                "DPU_XFER_TO_DPU", Abi.XFER_TO_DPU,
                "DPU_XFER_FROM_DPU", Abi.XFER_FROM_DPU,
                "DPU_XFER_DEFAULT", Abi.XFER_DEFAULT));
        Stream.of(Abi.SET, Abi.SYMBOL, Abi.RANK_ITERATOR, Abi.DPU_ITERATOR).forEach(layout -> describe(layout, facts));
        for (int code = 1; sdk.error(code).isPresent(); code++) {
            facts.put(sdk.error(code).orElseThrow().upmemName(), code);
        }
        return facts;
    }

    private static void describe(StructLayout layout, Map<String, Number> facts) {
        String type = "struct " + layout.name().orElseThrow();
        facts.put("sizeof(" + type + ")", layout.byteSize());
        for (MemoryLayout member : layout.memberLayouts()) {
            member.name().ifPresent(name -> {
                facts.put("offsetof(" + type + ", " + name + ")", layout.byteOffset(PathElement.groupElement(name)));
                facts.put("sizeof(((" + type + " *) 0)->" + name + ")", member.byteSize());
            });
        }
    }

    private void compile(String headers, Map<String, Number> facts) throws IOException {
        StringBuilder source = new StringBuilder("#include <stddef.h>\n#include <dpu.h>\n");
        facts.forEach((expression, value) ->
                source.append("_Static_assert(%s == %s, \"%1$s\");\n".formatted(expression, value)));
        TestDouble.gcc(
                "-fsyntax-only",
                "-I" + headers,
                Files.writeString(folder.resolve("facts.c"), source).toString());
    }
}
