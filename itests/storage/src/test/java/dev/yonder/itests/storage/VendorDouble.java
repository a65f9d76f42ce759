package dev.yonder.itests.storage;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.util.List;

/** The counters and faults of {@code vendor-double.c}, in the rank that has loaded it. */
final class VendorDouble {
    private final SymbolLookup symbols;

    VendorDouble(Kit kit) {
        symbols = SymbolLookup.libraryLookup(kit.setup.library(), Arena.global());
    }

    long get(String name) {
        return (long) JAVA_LONG.varHandle().getVolatile(cell(name), 0L);
    }

    void set(String name, long value) {
        JAVA_LONG.varHandle().setVolatile(cell(name), 0L, value);
    }

    private MemorySegment cell(String name) {
        return symbols.findOrThrow(name).reinterpret(Long.BYTES);
    }

    /** For the end of a test, once its lease has closed. */
    static void assertClean(Kit kit) {
        VendorDouble vendor = new VendorDouble(kit);
        for (String counter : List.of("misuses", "handles", "blocks", "registered_blocks")) {
            assertThat(vendor.get(counter)).as(counter).isZero();
        }
        assertThat(vendor.get("drivers")).isLessThanOrEqualTo(1);
    }
}
