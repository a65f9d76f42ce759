package dev.yonder.launcher.check;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.yonder.launcher.check.rank.CheckProgram;
import dev.yonder.launcher.check.rank.Kind;
import dev.yonder.launcher.embed.LaunchSettings;
import dev.yonder.launcher.embed.Scratch;
import dev.yonder.launcher.job.Job;
import dev.yonder.launcher.job.Launch;
import dev.yonder.launcher.job.Usage;
import dev.yonder.settings.Settings;
import dev.yonder.settings.Spelling;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeoutException;

/** Checks each backend in a job of its own, so that a crash or a hang harms neither the others nor the report. */
public final class SelfCheck {
    private final Map<String, String> settings;
    private final Path directory;
    private final Duration stepLimit;
    private final Redactor redactor;

    /** Throws {@link IllegalArgumentException} for a bad setting. Storage is checked in a new folder below the directory. */
    public SelfCheck(Map<String, String> given, Path directory, Duration stepLimit) throws IOException {
        settings = new TreeMap<>(given);
        // These place a rank in the user's job, or would change the backends under the check.
        settings.keySet().removeIf(key -> key.startsWith("job.") && !key.equals(Settings.JOB_INTERFACE));
        settings.keySet().removeAll(List.of(LaunchSettings.DEPLOY_DIR, Settings.METRICS_LISTEN, "storage.backend"));
        LaunchSettings _ = new LaunchSettings(settings);
        this.directory = directory.toAbsolutePath();
        this.stepLimit = stepLimit;
        redactor = new Redactor(settings, this.directory);
    }

    public Machine machine() throws IOException {
        return Machine.read(settings.entrySet().stream()
                .filter(setting -> setting.getKey().matches("(core|transport|storage|dpu|offload)\\..*"))
                .map(setting -> setting.getKey() + "=" + redactor.redact(setting.getValue()))
                .toList());
    }

    /** Returns the named subjects. With no name it returns all, but for the transports that the settings leave stopped. */
    public List<Subject> choose(List<String> names) throws IOException {
        List<Subject> all = Subject.all();
        List<String> known = all.stream().map(Subject::name).toList();
        names.forEach(name -> Usage.require(known.contains(name), "%s", Spelling.unknown("backend", name, known)));
        return all.stream()
                .filter(subject -> names.isEmpty() ? !isLeftStopped(subject) : names.contains(subject.name()))
                .toList();
    }

    private boolean isLeftStopped(Subject subject) {
        String only = settings.get(LaunchSettings.TRANSPORT_ONLY);
        return subject.kind() == Kind.TRANSPORT && only != null && !only.equals(subject.name());
    }

    /** Returns once the subject's processes have ended and its files are deleted. */
    public Result run(Subject subject) throws IOException, InterruptedException {
        Path folder = subject.kind() == Kind.STORAGE
                ? Files.createTempDirectory(directory, "yonder-check")
                : Scratch.newFolder();
        Thread cleaner = new Thread(() -> Scratch.delete(folder), "yonder-check-exit");
        Runtime.getRuntime().addShutdownHook(cleaner);
        Transcript transcript = new Transcript(subject, redactor);
        Launch launch = launchOf(subject, folder).onLine(transcript::addOutput).onErrorLine(transcript::addError);
        try (Job job = launch.start(subject.kind().ranks())) {
            OptionalInt status = await(job, transcript);
            return status.isPresent() ? transcript.ended(status.getAsInt()) : transcript.hung(stepLimit);
        } finally {
            Scratch.delete(folder);
            try {
                Runtime.getRuntime().removeShutdownHook(cleaner);
            } catch (IllegalStateException _) {
                // The JVM is exiting already.
            }
        }
    }

    private Launch launchOf(Subject subject, Path folder) {
        Launch launch = Launch.of(CheckProgram.class)
                .arguments(List.of(subject.kind().name(), subject.name(), folder.toString()))
                .failFast();
        CheckProgram.crashOptions(folder).forEach(launch::jvmOption);
        settings.forEach(launch::set);
        launch.set(LaunchSettings.LOG_LEVEL, "warn");
        return switch (subject.kind()) {
            case TRANSPORT -> launch.transport(subject.name());
            // A lone rank uses no transport, and so opens only the one that needs no driver.
            case STORAGE, DPU -> launch.transport("tcp");
            case OFFLOAD -> launch;
        };
    }

    /** Returns the job's status, or nothing if a step has passed its limit. */
    private OptionalInt await(Job job, Transcript transcript) throws InterruptedException {
        FutureTask<Integer> status = new FutureTask<>(job::waitFor);
        Thread.ofPlatform().daemon().name("yonder-check-wait").start(status);
        for (long leftNs = stepLimit.toNanos(); leftNs > 0; leftNs = stepLimit.toNanos() - transcript.stepNanos()) {
            try {
                return OptionalInt.of(status.get(leftNs, NANOSECONDS));
            } catch (TimeoutException _) {
                // A later step may have begun.
            } catch (ExecutionException e) {
                throw new IllegalStateException("cannot wait for the check's ranks", e);
            }
        }
        return OptionalInt.empty();
    }
}
