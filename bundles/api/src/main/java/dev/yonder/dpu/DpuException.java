package dev.yonder.dpu;

import dev.yonder.YonderException;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** A failure that UPMEM's API has a name for, with the DPU and the symbol that it concerns. */
public final class DpuException extends YonderException {
    private static final long serialVersionUID = 1;

    private final DpuError error;
    private final String detail;
    private final int dpu;
    private final @Nullable String symbol;

    /** A failure that concerns no one DPU or symbol. */
    public DpuException(DpuError error, String detail) {
        this(error, detail, -1, null);
    }

    /** A failure that concerns the DPU with this index, unless it is negative, and the symbol, unless it is null. */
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

    /** Returns UPMEM's code. */
    public DpuError error() {
        return error;
    }

    /** Returns the message without the code, the DPU and the symbol. */
    public String detail() {
        return detail;
    }

    /** Returns the {@link Dpu#index()} of the DPU that it concerns, or of the first of several. */
    public OptionalInt dpu() {
        return dpu < 0 ? OptionalInt.empty() : OptionalInt.of(dpu);
    }

    /** Returns the name of the symbol that it concerns. */
    public Optional<String> symbol() {
        return Optional.ofNullable(symbol);
    }
}
