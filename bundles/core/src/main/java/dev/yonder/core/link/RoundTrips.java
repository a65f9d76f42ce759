package dev.yonder.core.link;

import java.util.ArrayDeque;

/**
 * Knows when the newest completed round trip to one peer began. Unlike the arrival of bytes, which may have waited in a buffer,
 * that shows that the peer still accepted this member after that time. The caller holds the progress lock.
 */
final class RoundTrips {
    private static final int MAX_MARKS = 32;

    /** The stream's bytes from this position on were written after this time. */
    private record Mark(long position, long timeNs) {}

    private final ArrayDeque<Mark> marks = new ArrayDeque<>();
    private boolean hasCompleted;
    private long newestStartNs;

    /** Notes the stream's length, unless it was noted less than a step ago. */
    void mark(long written, long nowNs, long stepNs) {
        Mark last = marks.peekLast();
        if (last == null || nowNs - last.timeNs >= stepNs) {
            if (marks.size() == MAX_MARKS) {
                marks.removeFirst();
            }
            marks.addLast(new Mark(written, nowNs));
        }
    }

    /** Takes the number of bytes that the peer has acknowledged. */
    void acknowledge(long position) {
        while (!marks.isEmpty() && marks.getFirst().position < position) {
            complete(marks.removeFirst().timeNs);
        }
    }

    /** The peer has answered something that was sent after this time. */
    void complete(long startNs) {
        if (!hasCompleted || startNs - newestStartNs > 0) {
            hasCompleted = true;
            newestStartNs = startNs;
        }
    }

    /** Returns how long ago the newest began, or the longest time if there has been none. */
    long ageNs(long nowNs) {
        return hasCompleted ? nowNs - newestStartNs : Long.MAX_VALUE;
    }
}
