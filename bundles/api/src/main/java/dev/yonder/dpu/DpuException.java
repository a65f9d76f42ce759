package dev.yonder.dpu;

import dev.yonder.YonderException;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** A failure that UPMEM's API has a name for, with the DPU and the symbol that it concerns. */
public final class DpuException extends YonderException {
    private static final long serialVersionUID = 1;

    /** UPMEM's code. */
    private final DpuError error;

    /** The cause alone. */
    private final String detail;

    /** A DPU's index, or negative for none. */
    private final int dpu;

    /** A symbol's name, or null for none. */
    private final @Nullable String symbol;

    /**
     * A failure that concerns no one DPU or symbol.
     *
     * @param error UPMEM's code, which decides {@link #code()}
     * @param detail the cause and the values, in words
     */
    public DpuException(DpuError error, String detail) {
        this(error, detail, -1, null);
    }

    /**
     * A failure that concerns the DPU with this index, unless it is negative, and the symbol, unless it is null.
     *
     * @param error UPMEM's code, which decides {@link #code()}
     * @param detail the cause and the values, in words
     * @param dpu a {@link Dpu#index()}, or a negative number
     * @param symbol a symbol's name, or null
     */
    public DpuException(DpuError error, String detail, int dpu, @Nullable String symbol) {
        super(
                error.code(),
                error.upmemName()
                        + (dpu < 0 ? "" : " on DPU " + dpu)
                        + (symbol == null ? "" : " at symbol '" + symbol + "'")
                        + ": " + detail);
        this.error = error;
        this.detail = detail;
        this.dpu = dpu;
        this.symbol = symbol;
    }

    /** {@return UPMEM's code} */
    public DpuError error() {
        return error;
    }

    /** {@return the message without the code, the DPU and the symbol} */
    public String detail() {
        return detail;
    }

    /** {@return the {@link Dpu#index()} of the DPU that it concerns, or of the first of several} */
    public OptionalInt dpu() {
        return dpu < 0 ? OptionalInt.empty() : OptionalInt.of(dpu);
    }

    /** {@return the name of the symbol that it concerns} */
    public Optional<String> symbol() {
        return Optional.ofNullable(symbol);
    }
}
