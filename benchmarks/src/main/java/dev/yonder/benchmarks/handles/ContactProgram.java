package dev.yonder.benchmarks.handles;

import dev.yonder.Yonder;
import dev.yonder.benchmarks.Ranks;
import dev.yonder.benchmarks.rma.Workload;
import dev.yonder.benchmarks.rma.Workload.Kind;
import dev.yonder.handle.Handle;
import dev.yonder.handle.Registration;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;

/**
 * A process of several members, which contact those of another. The commands of {@link Ranks}, and their answers:
 *
 * <ul>
 *   <li>{@code start}: the handle of a new member's memory, in hexadecimal. Members are numbered from 0.
 *   <li>{@code contact MEMBER HANDLE}: the nanoseconds of {@code fromBytes} and one get, and the transport.
 * </ul>
 */
public final class ContactProgram {
    private static final Workload GET = Workload.of(Kind.GET, 4096);

    private final List<Yonder> members = new ArrayList<>();
    private final Pool pool;

    private ContactProgram(Pool pool) {
        this.pool = pool;
    }

    /** Takes the {@link Pool}'s folder and the socket. */
    public static void main(String[] args) {
        ContactProgram program = new ContactProgram(new Pool(Path.of(args[0])));
        Ranks.serve(args[1], program::answer);
        program.members.forEach(Yonder::close);
    }

    private String answer(String[] words) {
        return words[0].equals("start")
                ? start()
                : contact(
                        members.get(Integer.parseInt(words[1])), HexFormat.of().parseHex(words[2]));
    }

    private String start() {
        members.add(pool.startMember());
        Registration source = Registration.allocate(members.getLast(), GET.span());
        GET.prepareTarget(source.memory());
        return HexFormat.of().formatHex(source.handle().toBytes());
    }

    private static String contact(Yonder member, byte[] bytes) {
        MemorySegment buffer = MemorySegment.ofArray(new long[GET.bytes() / Long.BYTES]);
        long start = System.nanoTime();
        Handle handle = Handle.fromBytes(member, bytes);
        handle.getAsync(buffer, 0).await();
        long nanos = System.nanoTime() - start;
        GET.checkBuffer(buffer, 1);
        return nanos + " " + handle.peer().transport();
    }
}
