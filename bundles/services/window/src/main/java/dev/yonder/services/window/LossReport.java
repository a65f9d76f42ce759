package dev.yonder.services.window;

import dev.yonder.core.Context;
import dev.yonder.core.Fault;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The operations that an epoch has lost. The origin sends it to its targets; with no losses, it encodes as no bytes.
 *
 * <pre>
 * for each target:   0 its rank in the window   4 the fault's length   8 the fault      big-endian
 * </pre>
 *
 * @param byTarget the first fault on each target
 * @param unseen the faults that no request has reported, which are not sent
 */
record LossReport(Map<Integer, Fault> byTarget, List<Fault> unseen) {
    static final LossReport NONE = new LossReport(Map.of(), List.of());

    @SuppressWarnings("ReferenceEquality")
    boolean isEmpty() {
        return this == NONE;
    }

    void throwUnseen() {
        if (!isEmpty()) {
            Losses.throwAll(unseen);
        }
    }

    byte[] encode() {
        ByteArrayOutputStream report = new ByteArrayOutputStream();
        byTarget.forEach((target, fault) -> {
            byte[] text = fault.encode();
            report.writeBytes(
                    ByteBuffer.allocate(8).putInt(target).putInt(text.length).array());
            report.writeBytes(text);
        });
        return report.toByteArray();
    }

    /** Returns the fault that an origin's report has for this rank, or null. */
    static @Nullable Fault decode(Context context, int origin, ByteBuffer report) {
        while (report.hasRemaining()) {
            int target = report.getInt();
            byte[] bytes = new byte[report.getInt()];
            report.get(bytes);
            if (target == context.rank()) {
                Fault fault = Fault.decode(bytes, context.worldRank(origin));
                String text = "an operation of origin " + origin + " on this rank was lost: " + fault.text();
                return new Fault(fault.code(), text, fault.peer());
            }
        }
        return null;
    }
}
