package dev.yonder.launcher.embed;

import dev.yonder.ErrorCode;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import dev.yonder.control.JobKey;
import dev.yonder.settings.Settings;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What a program gave to {@code Yonder.Builder}. The methods throw {@code INVALID_ARGUMENT} for a bad setting. */
record MemberOptions(Map<String, String> settings, @Nullable JobKey key, Yonder.@Nullable Allgather allgather) {
    private static final AtomicLong NAMED_JOBS = new AtomicLong();

    static MemberOptions of(Map<String, String> given, byte @Nullable [] key, Yonder.@Nullable Allgather allgather) {
        Map<String, String> settings = new HashMap<>();
        given.forEach((name, value) -> settings.put(Settings.trim(name), value));
        if (key != null && settings.containsKey(Settings.JOB_KEY_FILE)) {
            throw invalid("Yonder.builder() was given both a key and " + Settings.JOB_KEY_FILE + "; give only one");
        }
        if (allgather != null) {
            settings.put(Settings.JOB_BOOTSTRAP, Settings.BOOTSTRAP_CALLER);
        }
        return new MemberOptions(settings, key == null ? null : JobKey.of(key), allgather);
    }

    /** Returns the settings of the process's own member. */
    LaunchSettings forJoin() {
        return checked(() -> LaunchSettings.ofProcess(settings, key));
    }

    /** Returns the settings of a standalone member. */
    LaunchSettings forStart() {
        Map<String, String> named = new HashMap<>(settings);
        if (!named.containsKey(Settings.JOB_ROOT)) {
            // The default name has only the process id, which other jobs in this JVM share.
            named.putIfAbsent(
                    Settings.JOB_NAME, "job-" + ProcessHandle.current().pid() + "-" + NAMED_JOBS.incrementAndGet());
        }
        return checked(() -> LaunchSettings.standalone(named, key));
    }

    private LaunchSettings checked(Supplier<LaunchSettings> resolver) {
        LaunchSettings resolved;
        try {
            resolved = resolver.get();
        } catch (IllegalArgumentException e) {
            throw invalid(String.valueOf(e.getMessage()));
        }
        if (allgather == null && resolved.core().bootstrap().orElse("").equals(Settings.BOOTSTRAP_CALLER)) {
            throw invalid(Settings.JOB_BOOTSTRAP + " is 'caller', but Yonder.builder() was given no allgather");
        }
        return resolved;
    }

    static YonderException invalid(String message) {
        return new YonderException(ErrorCode.INVALID_ARGUMENT, message);
    }
}
