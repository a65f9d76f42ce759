package dev.yonder.itests.storage;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Bytes;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** The contract on a test double of the hipFile releases whose batches do nothing. */
class HipFileWithoutBatchesTest extends GpuContract {
    @Override
    Setup setup(Path scratch) {
        return new Setup("hipfile", Tools.vendorDouble(scratch, "NO_BATCHES").toString(), true, false);
    }

    @Test
    void shouldUseReadAndWriteAndNeverSubmit() {
        check(kit -> {
            VendorDouble vendor = new VendorDouble(kit);
            long before = vendor.get("single_calls");

            kit.file("data", Bytes.zeros(8)).read(0, kit.buffer(8), 0, 8);

            assertThat(vendor.get("single_calls")).isEqualTo(before + 1);
            assertThat(vendor.get("submits")).isZero();
        });
    }
}
