package dev.yonder.launcher.check;

import dev.yonder.launcher.check.rank.Kind;
import dev.yonder.launcher.embed.Features;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** What one job checks: a shipped backend, or an offload worker. */
public record Subject(Kind kind, String name) {
    /** Loads no backend, so none can crash or hang the caller. */
    public static List<Subject> all() throws IOException {
        List<Subject> all = new ArrayList<>();
        for (Kind kind : Kind.values()) {
            List<String> names = kind == Kind.OFFLOAD ? List.of("worker") : Features.backends(kind.word());
            names.forEach(name -> all.add(new Subject(kind, name)));
        }
        return all;
    }
}
