package dev.yonder.benchmarks.handles;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.benchmarks.rma.Loop;
import dev.yonder.benchmarks.rma.Trial;
import dev.yonder.benchmarks.rma.TrialRunner;
import dev.yonder.benchmarks.rma.Workload;
import java.lang.foreign.MemorySegment;
import java.util.List;
import redis.clients.jedis.Jedis;

/** The blocks of a {@link HitTrial}, read from Valkey with {@code GET} on one connection of Jedis. */
public final class ValkeyProgram implements Trial {
    private final Loop loop;

    private ValkeyProgram(Jedis client, Workload workload) {
        byte[][] keys = new byte[workload.slots()][];
        for (int key = 0; key < keys.length; key++) {
            keys[key] = Integer.toString(key).getBytes(UTF_8);
            client.set(keys[key], BlockLoop.contentOf(key, workload.bytes()));
        }
        loop = new BlockLoop(key -> MemorySegment.ofArray(client.get(keys[key])), workload);
    }

    /** Takes the server's address, its port and the socket. */
    public static void main(String[] args) {
        try (Jedis client = new Jedis(args[0], Integer.parseInt(args[1]))) {
            TrialRunner.serve(args[2], (workload, _) -> new ValkeyProgram(client, workload));
        }
    }

    @Override
    public List<Loop> loops() {
        return List.of(loop);
    }

    @Override
    public String finish() {
        loop.check();
        return "";
    }
}
