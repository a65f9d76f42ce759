package dev.yonder.launcher.offload;

import dev.yonder.control.offload.ServiceRuntime;
import dev.yonder.launcher.embed.Installation;
import dev.yonder.launcher.job.Launch;
import java.io.File;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** Says how to start a service or a worker from this copy of Yonder. */
public final class LauncherRuntime implements ServiceRuntime {
    @Override
    public List<String> jvmOptions() {
        List<String> options = new ArrayList<>(Launch.commonJvmOptions());
        options.add("-cp");
        options.add(
                Installation.classPath().stream().map(Path::toString).collect(Collectors.joining(File.pathSeparator)));
        return options;
    }
}
