package dev.yonder.pmix;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.control.discovery.Bootstrap;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.osgi.service.component.annotations.Component;

/** Lets ranks find each other through the launcher that started them. It loads nothing until the core asks for it. */
@Component
public final class PmixBootstrap implements Bootstrap {
    private static final String SONAME = "libpmix.so.2";

    @Override
    public String name() {
        return Settings.BOOTSTRAP_PMIX;
    }

    @Override
    public Session open(Settings settings) throws IOException {
        if (System.getenv("PMIX_NAMESPACE") == null) {
            throw new IOException(Settings.JOB_BOOTSTRAP
                    + " is 'pmix', but PMIX_NAMESPACE is not set; start the ranks with mpirun or 'srun --mpi=pmix'");
        }
        return new PmixSession(new Libpmix(load(settings.get("pmix.library"))), settings.joinTimeout());
    }

    /** Loads the chosen one; or else the launcher's own, whose version is sure to fit; or else the system's. */
    private static SymbolLookup load(Optional<String> chosen) throws IOException {
        List<String> candidates = chosen.map(List::of)
                .orElseGet(() -> Stream.concat(ofLauncher(ProcessHandle.current()).stream(), Stream.of(SONAME))
                        .toList());
        for (String candidate : candidates) {
            try {
                // Never unloaded, because it leaves threads and exit handlers behind.
                return SymbolLookup.libraryLookup(candidate, Arena.global());
            } catch (IllegalArgumentException _) {
                // Try the next candidate.
            }
        }
        throw new IOException("cannot load " + String.join(" or ", candidates)
                + "; install PMIx, or set pmix.library (YONDER_PMIX_LIBRARY) to the launcher's " + SONAME);
    }

    /** Returns the library that the process's nearest ancestor with one has mapped. */
    private static Optional<String> ofLauncher(ProcessHandle process) {
        return process.parent().flatMap(parent -> mappedBy(parent).or(() -> ofLauncher(parent)));
    }

    private static Optional<String> mappedBy(ProcessHandle process) {
        try {
            return new String(Files.readAllBytes(Path.of("/proc/" + process.pid() + "/maps")), UTF_8)
                    .lines()
                    .filter(line -> line.matches(".*/libpmix\\.so[.\\d]*"))
                    .map(line -> line.substring(line.indexOf('/')))
                    .findFirst();
        } catch (IOException _) {
            // It is another user's, as Slurm's step daemon is.
            return Optional.empty();
        }
    }
}
