package dev.yonder.backend.soft;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.dpu.DpuError;
import dev.yonder.dpu.DpuException;
import java.io.ByteArrayOutputStream;
import java.lang.foreign.MemorySegment;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * Formats the records of a DPU's {@code printf}. A record has the format's conversions, a NUL, their arguments, and zeros
 * up to a multiple of 8 bytes. The format's plain text is an argument of a {@code %s}.
 */
final class PrintfLog {
    /** What all widths and precisions may add up to, since they can make the text far longer than the records. */
    static final int MAX_FIELD_BYTES = 32 << 20;

    private final ByteBuffer records;
    private final int dpu;
    private final ByteArrayOutputStream text = new ByteArrayOutputStream();
    private long fieldBytes;

    private PrintfLog(MemorySegment records, int dpu) {
        this.records = ByteBuffer.wrap(records.toArray(JAVA_BYTE)).order(ByteOrder.LITTLE_ENDIAN);
        this.dpu = dpu;
    }

    static String format(MemorySegment records, int dpu) {
        PrintfLog log = new PrintfLog(records, dpu);
        try {
            while (log.records.hasRemaining()) {
                if (log.records.get() == '%') {
                    log.formatRecord();
                }
            }
        } catch (BufferUnderflowException _) {
            // The DPU stopped in the middle of a printf.
        }
        return log.text.toString(UTF_8);
    }

    private void formatRecord() {
        String conversions = readString();
        for (int start = 0, end; start <= conversions.length(); start = end + 1) {
            int percent = conversions.indexOf('%', start);
            end = percent < 0 ? conversions.length() : percent;
            text.writeBytes(convert(conversions.substring(start, end)).getBytes(ISO_8859_1));
            if (fieldBytes > MAX_FIELD_BYTES) {
                String detail =
                        "the log's widths and precisions pass the limit of " + MAX_FIELD_BYTES + " bytes in all";
                throw new DpuException(DpuError.LOG_BUFFER_TOO_SMALL, detail, dpu, null);
            }
        }
    }

    /** Takes what follows a percent sign. As with libdpu, one that is not understood is shown as it is. */
    private String convert(String specification) {
        char letter = specification.isEmpty() ? '%' : specification.charAt(specification.length() - 1);
        Conversion conversion = Conversion.parse(specification);
        fieldBytes += conversion == null ? 0 : Math.max(conversion.width(), conversion.precision());
        String unknown = "%" + specification;
        return switch (letter) {
            case 's', 'c' -> {
                String value = letter == 's' ? readString() : Character.toString(records.get() & 0xff);
                yield conversion == null ? unknown : conversion.format(value);
            }
            case 'f', 'e', 'E', 'g', 'G' -> {
                double value = records.getDouble();
                yield conversion == null ? unknown : conversion.format(value);
            }
            default -> {
                long value = specification.contains("l") ? records.getLong() : records.getInt();
                yield conversion == null ? unknown : conversion.format(value);
            }
        };
    }

    /** Gives one character for each byte, since C counts widths in bytes. */
    private String readString() {
        int start = records.position();
        while (records.get() != 0) {}
        return new String(records.array(), start, records.position() - 1 - start, ISO_8859_1);
    }
}
