package dev.yonder.itests.dpu;

import static java.nio.charset.StandardCharsets.UTF_8;

/** A backend under test, with ranks of 8 DPUs and the {@link Probe} in the form that it runs. */
enum Target {
    SOFT("soft", "backend=soft,nrDpusPerCi=1"),
    EXECUTABLE("soft", "backend=soft,nrDpusPerCi=1"),
    UPMEM("upmem", "backend=simulator");

    final String backend;
    final String profile;

    Target(String backend, String profile) {
        this.backend = backend;
        this.profile = profile;
    }

    byte[] image() {
        return switch (this) {
            case SOFT -> Jars.kernel("probe", Probe.class.getName(), Probe.class);
            case EXECUTABLE -> Executables.probe().executable();
            case UPMEM -> "\177ELFprobe".getBytes(UTF_8);
        };
    }
}
