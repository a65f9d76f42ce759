package dev.yonder.launcher.offload;

import dev.yonder.control.offload.ServiceRuntime;
import dev.yonder.launcher.embed.Installation;
import dev.yonder.launcher.job.ClassPath;
import dev.yonder.launcher.job.Launch;
import java.util.ArrayList;
import java.util.List;

/** Says how to start a service or a worker from this copy of Yonder. */
public final class LauncherRuntime implements ServiceRuntime {
    @Override
    public List<String> jvmOptions() {
        List<String> options = new ArrayList<>(Launch.commonJvmOptions());
        options.add("-cp");
        options.add(ClassPath.of(Installation.classPath()));
        return options;
    }
}
