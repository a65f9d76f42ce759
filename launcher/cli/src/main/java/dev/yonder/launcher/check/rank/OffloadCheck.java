package dev.yonder.launcher.check.rank;

import dev.yonder.Request;
import dev.yonder.Yonder;
import dev.yonder.offload.OffloadService;
import dev.yonder.offload.Worker;
import dev.yonder.offload.plugins.Loopback;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.LongStream;

/** Checks the answers of a new worker, of the service that the settings name or else of a local one. */
final class OffloadCheck {
    private static final int COMMANDS = 300;

    private OffloadCheck() {}

    static void run(Yonder yonder, List<String> jvmOptions) {
        Say.STEP.print("connecting to the service");
        OffloadService service = OffloadService.connect(yonder);
        Say.STEP.print("starting a worker");
        Worker.Builder builder = service.newWorker().plugins("loopback");
        jvmOptions.forEach(builder::jvmOption);
        Worker worker = builder.start();

        Say.STEP.print("commands");
        Loopback loopback = Loopback.of(worker);
        long[] values = new SplittableRandom(1).longs(COMMANDS).toArray();
        List<Request<Long>> answers =
                LongStream.of(values).mapToObj(loopback::echoAsync).toList();
        for (int i = 0; i < COMMANDS; i++) {
            CheckFailure.requireEqual(
                    "the answer to command " + i, answers.get(i).await(), values[i]);
        }
        Say.NOTE.print("over " + worker.transport());
        Rates.latency("command", () -> loopback.echoAsync(0).await());
        Say.STEP.print("ending the worker");
        worker.close();
        service.close();
    }
}
