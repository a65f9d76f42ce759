package dev.yonder.launcher.service;

import dev.yonder.control.offload.ServiceRuntime;
import dev.yonder.launcher.embed.Installation;
import dev.yonder.launcher.jvm.ClassPath;
import dev.yonder.launcher.jvm.JvmOptions;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Says how to start a service or a worker from this copy of Yonder. */
public final class LauncherRuntime implements ServiceRuntime {
    @Override
    public List<String> jvmOptions() {
        return endingWith(List.of());
    }

    /** As {@link #jvmOptions()}, with more options, which override the others. */
    static List<String> endingWith(List<String> more) {
        List<String> options =
                new ArrayList<>(JvmOptions.endingWith(Stream.concat(JvmOptions.ofEnvironment().stream(), more.stream())
                        .toList()));
        options.add("-cp");
        options.add(ClassPath.of(Installation.classPath()));
        return options;
    }
}
