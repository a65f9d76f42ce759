package dev.yonder.core.wire;

import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import org.jspecify.annotations.Nullable;

/** Acts on frames. A {@link ProtocolException} is thrown before the frame has had any effect. */
public interface FrameHandler {
    /** Takes a frame whose body, if it has one, lies in the buffer. Returns false to be given it again later. */
    boolean onWhole(Frame frame, MemorySegment buffer, long bodyAt) throws ProtocolException;

    /**
     * Returns where a streamed body goes, at {@link Frame#bodyOffset}, or null to drop it. Asked again before
     * each part. The stream waits while the segment is confined to another thread.
     */
    @Nullable
    MemorySegment destination(Frame frame) throws ProtocolException;

    /**
     * Says that a streamed body has passed.
     *
     * @param intact false if some of it was dropped, or its destination was closed
     */
    void onStreamed(Frame frame, boolean intact);
}
