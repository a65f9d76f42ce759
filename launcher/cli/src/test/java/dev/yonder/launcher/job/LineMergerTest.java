package dev.yonder.launcher.job;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

final class LineMergerTest {
    private static final Duration ENDLESS = Duration.ofHours(1);

    private final StringBuilder file = new StringBuilder();
    private final Semaphore writes = new Semaphore(0);

    @Test
    void shouldHoldOtherLinesUntilTheOpenOneEnds() {
        LineMerger merger = new LineMerger(ENDLESS);
        LineSink a = writer(merger);
        LineSink b = writer(merger);
        LineSink c = writer(merger);

        a.show(bytes("a1 "));
        b.show(bytes("b1 "));
        c.write(bytes("c\n"));
        b.write(bytes("b2\n"));
        a.show(bytes("a2 "));
        assertThat(file).hasToString("a1 a2 ");
        a.write(bytes("a3\n"));

        assertThat(file).hasToString("a1 a2 a3\nb1 b2\nc\n");
    }

    @Test
    void shouldEndALastLineOnlyIfAnotherFollows() {
        LineMerger merger = new LineMerger(ENDLESS);
        LineSink a = writer(merger);
        LineSink b = writer(merger);

        a.write(bytes("a"));
        b.write(bytes("b"));
        b.end();
        a.end();

        assertThat(file).hasToString("a\nb");
    }

    @Test
    void shouldEndALineThatOutlastsThePatienceOfOthers() throws InterruptedException {
        LineMerger merger = new LineMerger(Duration.ofMillis(1));
        LineSink a = writer(merger);
        LineSink b = writer(merger);

        a.show(bytes("10%"));
        b.write(bytes("b1\n"));
        assertThat(writes.tryAcquire(3, 3, TimeUnit.MINUTES)).isTrue();
        a.show(bytes("\r20%"));
        b.write(bytes("b2\n"));
        assertThat(file).hasToString("10%\nb1\n\r20%\nb2\n");
        a.write(bytes("\ndone\n"));

        assertThat(file).hasToString("10%\nb1\n\r20%\nb2\ndone\n");
    }

    private LineSink writer(LineMerger merger) {
        return merger.newWriter(bytes -> {
            file.append(new String(bytes, UTF_8));
            writes.release();
        });
    }

    private static byte[] bytes(String text) {
        return text.getBytes(UTF_8);
    }
}
