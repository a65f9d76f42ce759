package dev.yonder.itests.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.control.Tls;
import dev.yonder.harness.Job;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Sandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** TLS on loopback, under load. {@code itests/cluster} has it between hosts. */
class EncryptedJobTest {
    @TempDir
    Path folder;

    @Test
    void shouldLoseNothingThroughBrokenLinksSwapsAndKeyUpdates() throws IOException {
        Path limits = Files.writeString(folder.resolve("limits"), "jdk.tls.keyLimits=AES/GCM/NoPadding KeyUpdate 2^18");
        try (Job job = Job.start(
                2,
                "--set",
                "core.encrypt=all",
                Sandbox.OPTIMISED,
                "--jvm-option=-Djava.security.properties=" + limits)) {
            job.onAll(Rank::barrier);
            assertThat(job.ctl("peers")).contains("shm").doesNotContain(Tls.CIPHER);

            CheckedLoad.during(job, () -> {
                job.ctl("stop", "transport-shm");
                assertThat(job.ctl("peers")).containsPattern("0 +1 .* tcp +" + Tls.CIPHER);
                breakLinks(job);
                job.ctl("update", "transport-tcp");
                job.on(1, rank -> {
                    for (int i = 0; i < 5; i++) {
                        Bundles.stop(rank, "tcp");
                        Bundles.start(rank, "tcp");
                        CheckedLoad.of(rank).awaitProgress();
                    }
                });
                job.ctl("start", "transport-shm");
            });

            assertThat(job.finish().succeeded().err().lines()).allMatch(line -> line.contains("the last of its kind"));
        }
    }

    private static void breakLinks(Job job) {
        Set<Integer> ports =
                OwnSocket.listeningPorts(job.live().stream().map(job::process).toList());
        job.onAll(rank -> {
            SplittableRandom random = new SplittableRandom(rank.id());
            for (long broken = 0; broken < 15; broken += OwnSocket.breakConnections(ports)) {
                // Now and then a break hits the handshake.
                if (random.nextInt(3) > 0) {
                    CheckedLoad.of(rank).awaitProgress();
                }
                LockSupport.parkNanos(random.nextLong(10_000_000));
            }
        });
    }

    @Test
    void shouldEncryptIfOneRankAsksAndWarnOfAJvmThatWouldCrawl() {
        try (Job job = Jobs.startEach("core.encrypt=none", "core.encrypt=all")) {
            job.ctl("stop", "transport-shm");

            assertThat(job.ctl("peers"))
                    .containsPattern("0 +1 .*" + Tls.CIPHER)
                    .containsPattern("1 +0 .*" + Tls.CIPHER);
            assertThat(job.finish().succeeded().err().lines())
                    .hasSize(2)
                    .allMatch(line -> line.contains("remove -XX:TieredStopAtLevel=1"));
        }
    }

    @Test
    void shouldLoadNoTlsInAJobOnLoopback() throws IOException {
        try (Job job = Jobs.start(2, "tcp", "--jvm-option=-Xlog:class+load:file=" + folder.resolve("%p.log"))) {
            job.onAll(Rank::barrier);
            job.ctl("peers");
            Path log = folder.resolve(job.process(0).pid() + ".log");
            job.finish().succeeded();

            assertThat(Files.readString(log))
                    .contains("dev.yonder.core.link.KeyProof")
                    .doesNotContain(
                            " sun.security.ssl.SSLContextImpl", " dev.yonder.core.tls.", " dev.yonder.control.Tls ");
        }
    }
}
