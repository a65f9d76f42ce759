import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.Communicator;
import dev.yonder.Yonder;
import dev.yonder.window.Window;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Prints what a rank holds after a halo exchange around a ring, as the median and the most over all ranks.
 *
 * <pre>./yonder run -n 16 itests/cluster/Footprint.java</pre>
 */
public final class Footprint {
    public static void main(String[] arguments) throws IOException {
        try (Yonder yonder = Yonder.join();
                Window halos = Window.allocate(yonder.world(), Long.BYTES)) {
            Communicator world = yonder.world();
            for (long step = 0; step < 20; step++) {
                halos.fence();
                halos.put(MemorySegment.ofArray(new long[] {step}), (world.rank() + 1) % world.size(), 0);
                halos.fence();
                if (halos.memory().get(JAVA_LONG, 0) != step) {
                    throw new IllegalStateException("the halo of step " + step + " is wrong");
                }
            }
            // As much as making a window gathers among a thousand ranks.
            int each = Math.min(8192, 65_536 / world.size());
            world.allgather(MemorySegment.ofArray(new byte[each]), MemorySegment.ofArray(new byte[each * world.size()]));
            for (Map.Entry<String, Long> figure : measure().entrySet()) {
                long[] all = LongStream.of(world.allgather(figure.getValue())).sorted().toArray();
                if (world.rank() == 0) {
                    System.out.println(figure.getKey() + " " + all[all.length / 2] + " " + all[all.length - 1]);
                }
            }
        }
    }

    private static Map<String, Long> measure() throws IOException {
        System.gc();
        Map<String, Long> figures = new LinkedHashMap<>();
        figures.put("liveHeapKiB", (Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory()) >> 10);
        figures.put("privateKiB", status("RssAnon:"));
        figures.put("sharedKiB", status("RssShmem:"));
        figures.put("residentKiB", status("VmRSS:"));
        List<String> descriptors = read("fd", Files::readSymbolicLink);
        figures.put("descriptors", (long) descriptors.size());
        // A rank has one pidfd for each peer in use on its host.
        figures.put("peers", descriptors.stream().filter(target -> target.contains("pidfd")).count());
        List<String> threads = read("task", task -> Files.readString(task.resolve("comm")));
        figures.put("threads", (long) threads.size());
        figures.put("yonderThreads", threads.stream().filter(name -> name.startsWith("yonder-")).count());
        return figures;
    }

    private interface Reader {
        Object read(Path entry) throws IOException;
    }

    private static List<String> read(String folder, Reader reader) throws IOException {
        try (Stream<Path> entries = Files.list(Path.of("/proc/self", folder))) {
            return entries.<String>mapMulti((entry, results) -> {
                        try {
                            results.accept(reader.read(entry).toString());
                        } catch (IOException _) {
                            // It has gone since the listing.
                        }
                    })
                    .toList();
        }
    }

    private static long status(String label) throws IOException {
        return Files.readAllLines(Path.of("/proc/self/status")).stream()
                .filter(line -> line.startsWith(label))
                .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                .sum();
    }
}
