package dev.yonder.benchmarks.handles;

import dev.yonder.Yonder;
import dev.yonder.benchmarks.rma.Trial;
import dev.yonder.benchmarks.rma.TrialRunner;
import dev.yonder.benchmarks.rma.Workload;
import dev.yonder.handle.Handle;
import dev.yonder.handle.Registration;
import java.io.IOException;
import java.nio.file.Path;

/** Two processes that are outsiders to each other, for one trial of {@link TrialRunner}: the first uses what the second owns. */
public final class PairProgram {
    private static final int PAGE = 4096;

    private PairProgram() {}

    /** Takes the {@link Pool}'s folder, the name of the owner's handle in it, the {@link Use} and the socket. */
    public static void main(String[] args) {
        Pool pool = new Pool(Path.of(args[0]));
        String name = args[1];
        Use use = Use.valueOf(args[2]);
        boolean isUser = Pool.processNumber() == 0;
        try (Yonder yonder = pool.startMember()) {
            TrialRunner.serve(
                    args[3],
                    (workload, _) ->
                            isUser ? use(yonder, pool, name, use, workload) : own(yonder, pool, name, use, workload));
        }
    }

    private static Trial use(Yonder yonder, Pool pool, String name, Use use, Workload workload)
            throws IOException, InterruptedException {
        if (use == Use.HIT) {
            return new HitTrial(new CacheExample(yonder, pool.awaitFile(name)), workload);
        }
        Handle handle = pool.awaitHandle(yonder, name);
        return new UserTrial(
                handle,
                use == Use.SCATTER
                        ? new ScatterLoop(handle, new Scatter(workload), yonder.newArena())
                        : new GetLoop(handle, workload));
    }

    private static Trial own(Yonder yonder, Pool pool, String name, Use use, Workload workload) throws IOException {
        if (use == Use.HIT) {
            Registration _ = CacheExample.serve(yonder, pool.file(name));
            return new CacheServerTrial();
        }
        if (use == Use.SCATTER) {
            Scatter scatter = new Scatter(workload);
            Registration target = Registration.allocate(yonder, scatter.span());
            pool.publish(name, target.handle());
            return new OwnerTrial(target, steps -> scatter.checkTarget(target.memory(), steps));
        }
        Registration source = use == Use.GET_OVER
                ? Registration.over(yonder, yonder.newArena().allocate(workload.span(), PAGE))
                : Registration.allocate(yonder, workload.span());
        workload.prepareTarget(source.memory());
        pool.publish(name, source.handle());
        return new OwnerTrial(source, steps -> workload.checkTarget(source.memory(), steps));
    }
}
