package dev.yonder.benchmarks.compare;

import java.io.IOException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What an {@link Example} or its twin printed. Time counts from after the join, and only a twin has a percentage. */
record Outcome(String checksum, double nanos, double percentCommunicating) {
    private static final Pattern LINE =
            Pattern.compile("checksum (\\p{XDigit}{16}) in (\\d+\\.\\d+) ms(?:, (\\d+)% communicating)?");

    static Outcome parse(String program, String output) throws IOException {
        Matcher line = LINE.matcher(output);
        if (!line.find()) {
            throw new IOException(program + " printed '" + output + "', which has no checksum and time");
        }
        return new Outcome(
                line.group(1),
                Double.parseDouble(line.group(2)) * 1e6,
                line.group(3) == null ? Double.NaN : Double.parseDouble(line.group(3)));
    }

    void requireSameWork(String program, Outcome twin) throws IOException {
        if (!checksum.equals(twin.checksum)) {
            throw new IOException(program + " printed the checksum " + checksum + ", and its twin " + twin.checksum);
        }
    }
}
