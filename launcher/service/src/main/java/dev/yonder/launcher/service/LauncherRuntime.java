package dev.yonder.launcher.service;

import dev.yonder.control.offload.ServiceRuntime;
import dev.yonder.launcher.embed.Installation;
import dev.yonder.launcher.jvm.ClassPath;
import dev.yonder.launcher.jvm.JvmOptions;
import java.util.ArrayList;
import java.util.List;

/** Says how to start a service or a worker from this copy of Yonder. */
public final class LauncherRuntime implements ServiceRuntime {
    @Override
    public List<String> jvmOptions() {
        List<String> options = new ArrayList<>(JvmOptions.endingWith(JvmOptions.ofEnvironment()));
        options.add("-cp");
        options.add(ClassPath.of(Installation.classPath()));
        return options;
    }
}
