package dev.yonder.counters;

import java.util.Locale;

/** What a program uses, as the counters tell its work apart. */
public enum ModelKind {
    WINDOW,
    HANDLE,
    COLLECTIVE,
    MESSAGE,
    OFFLOAD,
    STORAGE,
    DPU;

    /** Returns the value of the label {@value Labels#MODEL}. */
    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
