package dev.yonder.launcher.check;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Optional;
import org.junit.jupiter.api.Test;

final class CrashSummaryTest {
    private static final String SUMMARY = """
            #
            #  SIGSEGV (0xb) at pc=0x00007f01, pid=7, tid=9
            #
            # Problematic frame:
            # C  [libvendor.so+0x22bb]  vendor_read+0x2b
            #
            """;
    private static final String CAUSE = "SIGSEGV in C [libvendor.so+0x22bb] vendor_read+0x2b";
    private static final String OTHER = "[thread 10 also had an error]";

    private static Optional<String> causeIn(String output) {
        CrashSummary summary = new CrashSummary();
        output.lines().forEach(summary::add);
        return summary.cause();
    }

    @Test
    void shouldFindTheCauseAmongOtherOutput() {
        String noise = "# a library's own comment\nand its text\n".repeat(100);

        assertThat(causeIn(noise)).isEmpty();
        assertThat(causeIn(noise + SUMMARY + noise)).contains(CAUSE);
    }

    @Test
    void shouldFindTheCauseWhereverOtherThreadsInterrupt() {
        for (int note = 0; note <= SUMMARY.length(); note++) {
            for (int lineBreak = note; lineBreak <= SUMMARY.length(); lineBreak++) {
                for (int threads = 1; threads <= 2; threads++) {
                    String output = new StringBuilder(SUMMARY)
                            .insert(lineBreak, "\n".repeat(threads))
                            .insert(note, OTHER.repeat(threads))
                            .toString();

                    assertThat(causeIn(output)).as(output).contains(CAUSE);
                }
            }
        }
    }
}
