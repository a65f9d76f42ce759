package dev.yonder.pmix;

import dev.yonder.control.discovery.Bootstrap;
import dev.yonder.settings.Settings;
import java.io.IOException;
import org.osgi.service.component.annotations.Component;

/** Lets ranks find each other through the launcher that started them. It loads nothing until the core asks for it. */
@Component
public final class PmixBootstrap implements Bootstrap {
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
        return new PmixSession(new Libpmix(Libraries.open(settings.get("pmix.library"))), settings.joinTimeout());
    }
}
