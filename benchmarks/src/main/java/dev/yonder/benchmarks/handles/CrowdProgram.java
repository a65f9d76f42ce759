package dev.yonder.benchmarks.handles;

import dev.yonder.Peer;
import dev.yonder.Yonder;
import dev.yonder.benchmarks.Ranks;
import dev.yonder.benchmarks.rma.Workload;
import dev.yonder.handle.Handle;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Members that each make one get from some owners, and then stay connected and idle. The commands of {@link Ranks}, and their answers:
 *
 * <ul>
 *   <li>{@code grow TOTAL PROCESSES HANDLE...}: nothing, once this process has its share of the total.
 *   <li>{@code count TRANSPORT}: how many of its connections have that transport. It fails if any was lost.
 * </ul>
 */
public final class CrowdProgram {
    private final List<Yonder> members = new ArrayList<>();
    private final List<Peer> owners = new ArrayList<>();
    private final AtomicInteger losses = new AtomicInteger();
    private final Pool pool;

    private CrowdProgram(Pool pool) {
        this.pool = pool;
    }

    /** Takes the {@link Pool}'s folder and the socket. */
    public static void main(String[] args) {
        Ranks.serve(args[1], new CrowdProgram(new Pool(Path.of(args[0])))::answer);
        // Closing each member in turn would only make the benchmark longer.
        System.exit(0);
    }

    private String answer(String[] words) throws IOException, InterruptedException {
        if (words[0].equals("count")) {
            if (losses.get() > 0) {
                throw new IOException(losses + " idle outsiders lost their owner");
            }
            return ""
                    + owners.stream()
                            .filter(owner -> owner.transport().equals(words[1]))
                            .count();
        }
        int share = Math.ceilDiv(Integer.parseInt(words[1]) - Pool.processNumber(), Integer.parseInt(words[2]));
        while (members.size() < share) {
            members.add(pool.startMember());
            for (String name : List.of(words).subList(3, words.length)) {
                visit(members.getLast(), name);
            }
        }
        return "";
    }

    private void visit(Yonder member, String name) throws IOException, InterruptedException {
        Handle handle = pool.awaitHandle(member, name);
        long[] word = new long[1];
        handle.getAsync(MemorySegment.ofArray(word), Long.BYTES).await();
        Workload.require(word[0], Long.BYTES);
        member.onLoss(handle.peer(), losses::incrementAndGet);
        owners.add(handle.peer());
    }
}
