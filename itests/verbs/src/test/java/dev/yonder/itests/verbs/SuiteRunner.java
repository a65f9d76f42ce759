package dev.yonder.itests.verbs;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.Optional;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** Runs test classes, in the order given, and prints a line for each test and for each container that fails. */
public final class SuiteRunner implements TestExecutionListener {
    private final String suite;
    private long startNs;

    /** How one test ended. The problem is a stack trace, or empty if it passed. */
    record Outcome(String suite, long millis, String name, String problem) {
        private static final String MARK = "outcome\t";

        static Optional<Outcome> parse(String line) {
            String[] fields = line.split("\t", -1);
            return line.startsWith(MARK)
                    ? Optional.of(new Outcome(
                            fields[1], Long.parseLong(fields[2]), fields[3], URLDecoder.decode(fields[4], UTF_8)))
                    : Optional.empty();
        }

        String line() {
            return MARK + String.join("\t", suite, Long.toString(millis), name, URLEncoder.encode(problem, UTF_8));
        }
    }

    private SuiteRunner(String suite) {
        this.suite = suite;
    }

    public static void main(String[] suites) {
        for (String suite : suites) {
            LauncherFactory.create()
                    .execute(
                            LauncherDiscoveryRequestBuilder.request()
                                    .selectors(DiscoverySelectors.selectClass(suite))
                                    .build(),
                            new SuiteRunner(suite));
        }
    }

    @Override
    public void executionStarted(TestIdentifier test) {
        startNs = System.nanoTime();
    }

    @Override
    public void executionSkipped(TestIdentifier test, String reason) {
        print(test, "skipped: " + reason);
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
        StringWriter trace = new StringWriter();
        result.getThrowable().ifPresent(thrown -> thrown.printStackTrace(new PrintWriter(trace)));
        if (test.isTest() || result.getThrowable().isPresent()) {
            print(test, trace.toString());
        }
    }

    private void print(TestIdentifier test, String problem) {
        long millis = (System.nanoTime() - startNs) / 1_000_000;
        System.out.println(new Outcome(suite, millis, test.getDisplayName(), problem).line());
    }
}
