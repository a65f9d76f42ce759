package dev.yonder.itests.storage;

import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Failures.assertFails;
import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.TRUNCATE_EXISTING;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.yonder.ErrorCode;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.storage.Batch;
import dev.yonder.storage.Entries;
import dev.yonder.storage.Event;
import dev.yonder.storage.FileOption;
import dev.yonder.storage.Status;
import dev.yonder.storage.StorageBuffer;
import dev.yonder.storage.StorageFile;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/** The contract on io_uring, and what the service does whatever the backend. */
class UringTest extends StorageContract {
    @Override
    Setup setup(Path scratch) {
        Tools.assumeUring();
        return new Setup("uring", "", false, false);
    }

    @Test
    void shouldGoRoundThePageCacheWhereAsked() {
        check(kit -> {
            StorageFile file = kit.file("data", Bytes.random(1, 1 << 20), FileOption.DIRECT);
            file.force();
            StorageBuffer buffer = kit.buffer(1 << 20);
            long before = bytesFromDisk();

            file.read(0, buffer, 0, 1 << 20);

            boolean onDisk =
                    file.isDirect() && !Files.getFileStore(file.path()).type().equals("tmpfs");
            assertThat(bytesFromDisk() - before).isGreaterThanOrEqualTo(onDisk ? 1 << 20 : 0);
            assertThat(StorageFile.open(kit.yonder, Path.of("/proc/version"), FileOption.DIRECT)
                            .isDirect())
                    .isFalse();
        });
    }

    private static long bytesFromDisk() throws IOException {
        return Long.parseLong(
                Files.readString(Path.of("/proc/self/io")).replaceFirst("(?s).*\nread_bytes: (\\d+).*", "$1"));
    }

    @Test
    void shouldWriteAnEntryPastTwoGibibytes() {
        check(kit -> {
            long length = (2L << 30) + 1;
            StorageFile sink = StorageFile.open(kit.yonder, Path.of("/dev/null"), WRITE);

            assertThat(sink.writeAsync(0, kit.buffer(length), 0, length).await())
                    .isEqualTo(length);
        });
    }

    @Test
    void shouldOpenFilesAsAChannelWouldOrSayWhyNot() {
        check(kit -> {
            // Not UTF-8, so no text names it.
            Path odd = Path.of(URI.create(kit.folder.toUri() + "a%20%25%FF%0A"));
            try (StorageFile file = StorageFile.open(kit.yonder, odd, WRITE, CREATE_NEW)) {
                file.write(8, Bytes.longs(5));
                file.setByteSize(24);
                assertSameBytes(Bytes.longs(0, 5, 0), Kit.contentOf(file), "the file");
            }
            assertThat(StorageFile.open(kit.yonder, odd, TRUNCATE_EXISTING).byteSize())
                    .isEqualTo(24);
            assertThat(StorageFile.open(kit.yonder, odd, WRITE, TRUNCATE_EXISTING)
                            .byteSize())
                    .isZero();

            Path link = Files.createSymbolicLink(kit.folder.resolve("link"), odd);
            Path missing = kit.folder.resolve("missing");
            assertThat(assertFails(ErrorCode.IO_FAILED, () -> StorageFile.open(kit.yonder, missing, CREATE)))
                    .hasMessageStartingWith("cannot open " + missing + ": ");
            assertFails(ErrorCode.IO_FAILED, () -> StorageFile.open(kit.yonder, odd, WRITE, CREATE_NEW));
            assertFails(ErrorCode.IO_FAILED, () -> StorageFile.open(kit.yonder, link, LinkOption.NOFOLLOW_LINKS));
            assertFails(ErrorCode.IO_FAILED, () -> StorageFile.open(kit.yonder, kit.folder));
            assertFails(ErrorCode.UNSUPPORTED, () -> StorageFile.open(kit.yonder, odd, WRITE, APPEND));
            assertFails(
                    ErrorCode.UNSUPPORTED, () -> StorageFile.open(kit.yonder, Path.of(URI.create("jrt:/java.base"))));
        });
    }

    @Test
    void shouldRefuseMisuseAtTheCall() {
        check(kit -> {
            Batch batch = kit.batch(Batch.MAX_CAPACITY);
            StorageFile file = kit.file("data", Bytes.zeros(8));
            StorageBuffer buffer = kit.buffer(8);
            assertFails(ErrorCode.INVALID_ARGUMENT, () -> kit.batch(0));
            assertFails(ErrorCode.LIMIT_EXCEEDED, () -> kit.batch(Batch.MAX_CAPACITY + 1));
            assertFails(ErrorCode.INVALID_ARGUMENT, () -> batch.awaitEvents(2, 1));
            assertFails(ErrorCode.INVALID_ARGUMENT, () -> batch.awaitEvents(0, 0));
            assertFails(ErrorCode.INVALID_ARGUMENT, () -> batch.awaitEvents(-1, 1));
            assertFails(ErrorCode.INVALID_ARGUMENT, () -> kit.buffer(-1));
            assertFails(ErrorCode.NO_RESOURCES, () -> kit.buffer(1L << 50));
            assertFails(ErrorCode.INVALID_ARGUMENT, () -> file.readAsync(-1, buffer, 0, 8));
            assertFails(ErrorCode.OUT_OF_BOUNDS, () -> file.readAsync(0, buffer, 1, 8));
            assertFails(ErrorCode.OUT_OF_BOUNDS, () -> buffer.copyFrom(Bytes.zeros(9), 0));
            assertFails(ErrorCode.WRONG_STATE, () -> Entries.create().within(Duration.ZERO));

            kit.yonder.close();

            assertFails(ErrorCode.CLOSED, () -> batch.submit(Entries.create()));
            assertFails(ErrorCode.CLOSED, file::byteSize);
            assertFails(ErrorCode.CLOSED, buffer::memory);
        });
    }

    @Test
    void shouldTimeOutAndCancelEntriesThatWaitForRoom() {
        check(kit -> {
            StorageFile pipe = kit.pipe();
            StorageFile file = kit.file("data", Bytes.longs(1));
            StorageBuffer buffer = kit.buffer(8);
            Entries endless = Entries.create();
            while (endless.size() < 1024) {
                endless.read(pipe, 0, buffer, 0, 8, endless.size());
            }
            Batch full = kit.batch(1024);
            full.submit(endless);

            Batch batch = kit.batch(5);
            Entries late = Entries.create();
            for (int cookie = 0; cookie < 5; cookie++) {
                late.read(file, 0, buffer, 0, 8, cookie);
                if (cookie % 2 == 0) {
                    late.within(Duration.ofMillis(20 + 10 * cookie));
                }
            }
            Thread submitter = Thread.ofPlatform().start(() -> batch.submit(late));
            Await.until("the entries are accepted", () -> batch.outstanding() == 5);
            assertThat(Kit.collect(batch, 3))
                    .extracting(Event::cookie, Event::status)
                    .containsExactly(tuple(0L, Status.TIMEOUT), tuple(2L, Status.TIMEOUT), tuple(4L, Status.TIMEOUT));
            assertThat(batch.statusOf(1)).contains(Status.WAITING);
            batch.cancel();
            assertThat(Kit.collect(batch, 2)).extracting(Event::status).containsOnly(Status.CANCELED);
            assertThat(submitter.join(Await.DEADLINE)).isTrue();
            assertThat(full.awaitEvents(1, 1, Duration.ZERO)).isEmpty();
        });
    }

    @Test
    void shouldKeepAnEntryThroughAnInterruptAndCancelItWithItsLease() {
        check(kit -> {
            StorageFile pipe = kit.pipe();
            Batch batch = kit.batch(1);
            batch.submit(Entries.create().read(pipe, 0, kit.yonder.newArena().allocate(8), 0));

            Thread.currentThread().interrupt();
            assertFails(ErrorCode.INTERRUPTED, () -> batch.awaitEvents(1, 1));

            assertThat(Thread.interrupted()).isTrue();
            Kit.awaitStatus(batch, 0, Status.PENDING);
            var single = pipe.readAsync(0, kit.buffer(8), 0, 8);
            kit.yonder.close();
            assertFails(ErrorCode.CLOSED, single::await);
        });
    }
}
