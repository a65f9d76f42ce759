import dev.yonder.Communicator;
import dev.yonder.Yonder;
import dev.yonder.handle.CollectiveHandle;
import dev.yonder.handle.Distribution;
import dev.yonder.handle.Region;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;

/**
 * Copies a file by way of every rank's memory. Rank 0 spreads it over a collective handle, reads it back by regions and
 * writes it out. The other ranks only lend their memory.
 *
 * <pre>./yonder run -n 4 examples/Gather.java SRC DST</pre>
 */
public final class Gather {
    /** Far less than a region, so that each transfer spans the ranks. */
    private static final long BLOCK_BYTES = 64 << 10;

    private static final long REGION_BYTES = 4 << 20;
    private static final long UNREADABLE = -1;

    public static void main(String[] args) {
        int status;
        try (Yonder yonder = Yonder.join()) {
            if (args.length == 2) {
                status = copy(yonder, Path.of(args[0]), Path.of(args[1]));
            } else {
                status = 2;
                if (yonder.world().rank() == 0) {
                    System.err.println("usage: Gather.java SRC DST");
                }
            }
        }
        System.exit(status);
    }

    private static int copy(Yonder yonder, Path source, Path destination) {
        Communicator world = yonder.world();
        long size = world.allgather(world.rank() == 0 ? sizeOf(source, destination) : 0)[0];
        if (size == UNREADABLE) {
            return world.rank() == 0 ? 1 : 0;
        }
        try (CollectiveHandle file =
                CollectiveHandle.allocate(world, Distribution.cyclic(world.size(), size, BLOCK_BYTES), Byte.BYTES)) {
            if (world.rank() != 0) {
                return 0; // Closing the handle waits for rank 0.
            }
            MemorySegment buffer = yonder.newArena().allocate(REGION_BYTES);
            if (!spread(source, file, buffer) || !gather(file, destination, buffer)) {
                return 1;
            }
            System.out.println("gathered " + size + " bytes from " + world.size() + " ranks");
            return 0;
        }
    }

    private static long sizeOf(Path source, Path destination) {
        try {
            BasicFileAttributes attributes = Files.readAttributes(source, BasicFileAttributes.class);
            if (!attributes.isRegularFile()) {
                throw new IOException("not a regular file");
            }
            if (Files.exists(destination) && Files.isSameFile(source, destination)) {
                throw new IOException("it is also the destination");
            }
            return attributes.size();
        } catch (IOException e) {
            report("read", source, e);
            return UNREADABLE;
        }
    }

    private static boolean spread(Path source, CollectiveHandle file, MemorySegment buffer) {
        try (FileChannel in = FileChannel.open(source)) {
            long first = 0;
            ByteBuffer bytes = buffer.asByteBuffer();
            long size = file.distribution().elements();
            while (in.read(bytes.clear()) > 0 && first + bytes.position() <= size) {
                file.putAsync(buffer, Region.of(first, first + bytes.position()))
                        .await();
                first += bytes.position();
            }
            if (first != size || bytes.position() > 0) {
                throw new IOException("it no longer has " + size + " bytes");
            }
            return true;
        } catch (IOException e) {
            report("read", source, e);
            return false;
        }
    }

    private static boolean gather(CollectiveHandle file, Path destination, MemorySegment buffer) {
        try (FileChannel out = FileChannel.open(
                destination,
                StandardOpenOption.WRITE,
                StandardOpenOption.CREATE,
                StandardOpenOption.TRUNCATE_EXISTING)) {
            long size = file.distribution().elements();
            for (long first = 0; first < size; first += REGION_BYTES) {
                Region region = Region.of(first, Math.min(first + REGION_BYTES, size));
                file.getAsync(buffer, region).await();
                ByteBuffer bytes = buffer.asSlice(0, region.count()).asByteBuffer();
                while (bytes.hasRemaining()) {
                    out.write(bytes);
                }
            }
            return true;
        } catch (IOException e) {
            report("write", destination, e);
            return false;
        }
    }

    private static void report(String verb, Path path, IOException failure) {
        String reason =
                switch (failure) {
                    case NoSuchFileException _ -> "no such file or folder";
                    case AccessDeniedException _ -> "permission denied";
                    case FileSystemException other -> other.getReason();
                    default -> failure.getMessage();
                };
        System.err.println("Gather: cannot " + verb + " " + path + ": " + reason);
    }
}
