package dev.yonder.itests.storage;

import static dev.yonder.harness.Bytes.assertSameBytes;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.harness.Bytes;
import dev.yonder.storage.Batch;
import dev.yonder.storage.Entries;
import dev.yonder.storage.Event;
import dev.yonder.storage.Status;
import dev.yonder.storage.StorageBuffer;
import dev.yonder.storage.StorageFile;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** The contract on a test double of the hipFile releases whose batches work. */
class HipFileTest extends GpuContract {
    @Override
    Setup setup(Path scratch) {
        return new Setup("hipfile", Tools.vendorDouble(scratch, "BATCHES").toString(), true, false);
    }

    @Override
    boolean mayFallBack(String warning) {
        return super.mayFallBack(warning) || warning.contains("/fault-");
    }

    @Test
    void shouldSplitABatchAtTheVendorsLimit() {
        check(kit -> {
            VendorDouble vendor = new VendorDouble(kit);
            StorageFile file = kit.file("data", Bytes.zeros(8));
            StorageBuffer buffer = kit.buffer(8);
            Batch batch = kit.batch(1000);
            Entries entries = Entries.create();
            LongStream.range(0, 1000).forEach(i -> entries.write(file, 8 * i, buffer, 0, 8, i));
            vendor.set("single_calls", 0);
            vendor.set("largest_submit", 0);
            // So that all are queued before the first is taken.
            vendor.set("stall", 1);
            batch.submit(entries);
            batch.statusOf(0);
            vendor.set("stall", 0);

            assertThat(Kit.collect(batch, 1000)).extracting(Event::status).containsOnly(Status.COMPLETE);
            assertThat(vendor.get("largest_submit")).isEqualTo(128);
            assertThat(vendor.get("single_calls")).isZero();
        });
    }

    @Test
    void shouldHideRefusedBatchesLostEventsAndRefusedFiles() {
        check(kit -> {
            VendorDouble vendor = new VendorDouble(kit);
            long piece = (1 << 20) + 8;
            MemorySegment data = Bytes.random(6, 3 * piece);
            for (String fault : List.of("refuse_submits", "lose_events", "refuse_files")) {
                StorageFile file = kit.file("fault-" + fault, Bytes.zeros(0));
                StorageBuffer source = kit.buffer(data);
                StorageBuffer destination = kit.buffer(data.byteSize());
                Entries writes = Entries.create();
                LongStream.range(0, 3).forEach(i -> writes.write(file, i * piece, source, i * piece, piece, i));
                vendor.set(fault, 1);

                assertThat(kit.runAll(writes))
                        .containsExactly(Kit.complete(0, piece), Kit.complete(1, piece), Kit.complete(2, piece));
                assertThat(file.read(0, destination, 0, data.byteSize())).isEqualTo(data.byteSize());

                assertThat(vendor.get(fault)).as(fault + " left").isLessThanOrEqualTo(fault.endsWith("files") ? 1 : 0);
                vendor.set(fault, 0);
                assertSameBytes(data, Kit.contentOf(file), "the file after " + fault);
                assertSameBytes(data, Kit.contentOf(destination, 0, data.byteSize()), "the buffer after " + fault);
            }
        });
    }
}
