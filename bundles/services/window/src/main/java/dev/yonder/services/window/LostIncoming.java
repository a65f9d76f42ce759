package dev.yonder.services.window;

import dev.yonder.core.Context;
import dev.yonder.core.Fault;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How an origin tells its targets of the operations that it lost. With nothing lost the report is empty.
 *
 * <pre>
 * for each target:   0 its rank in the window   4 the fault's length   8 the fault
 * </pre>
 */
final class LostIncoming {

    private LostIncoming() {}

    static byte[] encode(Map<Integer, Fault> byTarget) {

        ByteArrayOutputStream report = new ByteArrayOutputStream();
        byTarget.forEach((target, fault) -> {
            byte[] text = fault.encode();
            report.writeBytes(ByteBuffer.allocate(2 * Integer.BYTES + text.length)
                    .putInt(target)
                    .putInt(text.length)
                    .put(text)
                    .array());
        });
        return report.toByteArray();
    }

    /** Returns what an origin's report says of this rank, or null. */
    static @Nullable Fault decode(Context context, int origin, ByteBuffer report) {
        while (report.hasRemaining()) {
            int target = report.getInt();
            byte[] text = new byte[report.getInt()];
            report.get(text);
            if (target == context.rank()) {
                Fault fault = Fault.decode(text, context.worldRank(origin));
                return new Fault(
                        fault.code(),
                        "an operation of origin " + origin + " on this rank was lost: " + fault.text(),
                        fault.peer());
            }
        }
        return null;
    }
}
