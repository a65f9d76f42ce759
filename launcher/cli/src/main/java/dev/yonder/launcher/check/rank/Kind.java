package dev.yonder.launcher.check.rank;

import java.util.Locale;

/** The kinds of check, in the order of the report. */
public enum Kind {
    TRANSPORT,
    STORAGE,
    DPU,
    OFFLOAD;

    /** Returns it as bundles' names and the report have it. */
    public String word() {
        return name().toLowerCase(Locale.ROOT);
    }

    /** Returns the size of its job. */
    public int ranks() {
        return this == TRANSPORT ? 2 : 1;
    }
}
