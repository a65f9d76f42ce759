package dev.yonder.itests.handles;

import static dev.yonder.ErrorCode.INVALID_ARGUMENT;
import static dev.yonder.ErrorCode.IO_FAILED;
import static dev.yonder.ErrorCode.LIMIT_EXCEEDED;
import static dev.yonder.ErrorCode.NOT_FOUND;
import static dev.yonder.ErrorCode.OUT_OF_BOUNDS;
import static dev.yonder.ErrorCode.UNSUPPORTED;
import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Failures.assertFails;
import static dev.yonder.itests.handles.Handles.assertFailsSaying;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.yonder.Pieces;
import dev.yonder.Request;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.handle.GetChannel;
import dev.yonder.handle.Handle;
import dev.yonder.handle.Registration;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

@ParameterizedClass
@EnumSource(Route.class)
class FileHandleTest {
    private static final long BYTES = (9 << 20) + 5;
    private static final MemorySegment DATA = Bytes.random(1, BYTES);

    private final Route route;
    private final Yonder owner = Route.owner();

    @TempDir
    Path folder;

    FileHandleTest(Route route) {
        this.route = route;
    }

    private Path write(String name, MemorySegment data) throws IOException {
        return Files.write(folder.resolve(name), data.toArray(JAVA_BYTE));
    }

    private long descriptorsInFolder() {
        try (Stream<Path> open = Files.list(Path.of("/proc/self/fd"))) {
            return open.filter(link -> {
                        try {
                            return Files.readSymbolicLink(link).startsWith(folder);
                        } catch (IOException _) {
                            return false;
                        }
                    })
                    .count();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Test
    void shouldServeRangesAndPiecesIntoEveryKindOfBuffer() throws IOException {
        Pieces listed = Pieces.listed(
                new long[] {3_000_000, 5, 0}, new long[] {7, 4_000_000, 9}, new long[] {1_500_001, 2_200_000, 0});
        try (Registration file = Registration.ofFile(owner, write("a file, \u00e9.data", DATA));
                Arena confined = Arena.ofConfined();
                Arena shared = Arena.ofShared();
                Arena owned = route.origin().newArena()) {
            Handle handle = route.reach(file);
            assertEquals(OptionalLong.of(BYTES), handle.byteSize());
            assertSameBytes(DATA, handle.fetchAsync(0, Handle.ALL).await(), "all of it");
            for (MemorySegment buffer : List.of(
                    Bytes.zeros(BYTES),
                    confined.allocate(BYTES),
                    shared.allocate(BYTES),
                    owned.allocate(BYTES),
                    Arena.global().allocate(BYTES))) {
                for (Pieces pieces : List.of(
                        listed,
                        Pieces.strided(3000, 100, 101, 3000),
                        Pieces.strided(1, BYTES - 2, 0, 0),
                        Pieces.strided(0, 1, 1, 1))) {
                    MemorySegment expected = Bytes.zeros(BYTES);
                    for (int i = 0; i < pieces.count(); i++) {
                        MemorySegment.copy(
                                DATA, 2 + pieces.remoteOffset(i), expected, pieces.localOffset(i), pieces.length(i));
                    }
                    handle.getAsync(buffer.fill((byte) 0), pieces, 2).await();
                    assertSameBytes(expected, buffer, pieces.count() + " pieces");
                }
            }
            Await.until("no descriptor is left", () -> descriptorsInFolder() == 0);
        }
    }

    @Test
    void shouldServeManyGetsAtOnceThroughAChannelWithNotices() throws IOException {
        try (Registration file = Registration.ofFile(owner, write("data", DATA))) {
            MemorySegment copy = Bytes.zeros(2000 * 1000);
            try (GetChannel channel = route.reach(file).withNotice(4).openGetChannel()) {
                for (long at = 0; at < copy.byteSize(); at += 1000) {
                    channel.get(copy.asSlice(at, 1000), at);
                }
            }
            assertSameBytes(DATA.asSlice(0, copy.byteSize()), copy, "after the close");
            assertEquals(
                    2000,
                    Stream.generate(() -> file.awaitNotice(Duration.ZERO))
                            .takeWhile(Optional::isPresent)
                            .count());
            assertSameBytes(DATA.asSlice(1, 9), file.handle().fetchAsync(1, 9).await(), "at the owner");
        }
    }

    @Test
    void shouldAnswerEveryGetOfAnOwnerWhoseLeaseClosesWhileItsMemberLives() throws IOException {
        try (Yonder _ = Route.builder().join()) {
            Yonder lease = Route.builder().join();
            Registration file = Registration.ofFile(lease, write("data", DATA));
            Handle handle = route.reach(file);
            MemorySegment sink = Bytes.zeros(BYTES);
            List<Request<Void>> gets =
                    Stream.generate(() -> handle.getAsync(sink, 0)).limit(100).toList();
            gets.getFirst().await();
            file.abandon();
            lease.close();

            for (Request<Void> get : gets) {
                try {
                    get.await(Await.DEADLINE);
                } catch (YonderException e) {
                    assertEquals(NOT_FOUND, e.code(), e.getMessage());
                }
            }
        }
    }

    @Test
    void shouldRefuseAFileThatHasChanged() throws IOException {
        List<Path> paths = new ArrayList<>();
        List<Registration> files = new ArrayList<>();
        for (int i = 0; i < 6; i++) {
            paths.add(write("file" + i, Bytes.longs(1, 2)));
            files.add(Registration.ofFile(owner, paths.get(i)));
            assertSameBytes(
                    Bytes.longs(1), route.reach(files.get(i)).fetchAsync(0, 8).await(), "before the change");
        }
        Object registered = Files.getAttribute(paths.getFirst(), "unix:ctime");
        do {
            Files.write(paths.getFirst(), new byte[16], StandardOpenOption.WRITE);
        } while (Files.getAttribute(paths.getFirst(), "unix:ctime").equals(registered));
        Files.write(paths.get(1), new byte[1], StandardOpenOption.APPEND);
        Files.write(paths.get(2), new byte[1]);
        Files.move(write("other", Bytes.longs(3, 4)), paths.get(3), StandardCopyOption.ATOMIC_MOVE);
        Files.delete(paths.get(4));
        files.get(5).close();

        for (Registration file : files) {
            assertFails(NOT_FOUND, () -> route.reach(file).fetchAsync(0, 8).await());
            file.close();
        }
    }

    @Test
    void shouldRefuseWhatAFileCannotDo() throws IOException {
        assertFailsSaying(IO_FAILED, "missing", () -> Registration.ofFile(owner, folder.resolve("missing")));
        assertFailsSaying(INVALID_ARGUMENT, "not a regular file", () -> Registration.ofFile(owner, folder));
        try (Registration file = Registration.ofFile(owner, write("data", Bytes.longs(1)));
                Registration empty = Registration.ofFile(owner, write("empty", Bytes.zeros(0)))) {
            Handle handle = route.reach(file);
            assertFailsSaying(INVALID_ARGUMENT, "read-only", () -> handle.putAsync(Bytes.zeros(1), 0));
            assertFailsSaying(UNSUPPORTED, "a file", () -> handle.fetchAndAdd(0, 1));
            assertFailsSaying(UNSUPPORTED, "a file", file::memory);
            assertFails(OUT_OF_BOUNDS, () -> handle.getAsync(Bytes.zeros(8), 1));
            assertFails(OUT_OF_BOUNDS, () -> handle.getAsync(Bytes.zeros(1), -1));
            long[] many = new long[(1 << 20) + 1];
            assertFails(LIMIT_EXCEEDED, () -> handle.getAsync(Bytes.zeros(1), Pieces.listed(many, many, many), 0));
            assertEquals(0, route.reach(empty).fetchAsync(0, Handle.ALL).await().byteSize());
        }
    }
}
