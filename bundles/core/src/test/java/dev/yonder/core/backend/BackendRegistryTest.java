package dev.yonder.core.backend;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.core.Promise;
import dev.yonder.core.route.LoneRank;
import dev.yonder.spi.BackendContext;
import dev.yonder.spi.JobBackend;
import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.osgi.framework.Version;

@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class BackendRegistryTest {
    private record Unfit(String name, int priority) implements JobBackend<Integer> {
        @Override
        public Class<Integer> jobType() {
            return Integer.class;
        }

        @Override
        public Runner<Integer> open(BackendContext context) throws IOException {
            throw new IOException("no " + name + " is fitted");
        }
    }

    @Test
    void shouldFailAJobWithTheReasonOfEachBackendThatCannotRun() throws IOException {
        try (LoneRank rank = new LoneRank()) {
            BackendRegistry registry = new BackendRegistry(rank.engine, rank.transports, rank.context, rank.settings);
            registry.start(rank.routes.ring);
            registry.add(new Unfit("disk", 2), new BackendOrigin(1, "disk", Version.emptyVersion, false));
            Promise<Long> result = new Promise<>(rank.engine);
            registry.add(new Unfit("tape", 1), new BackendOrigin(2, "tape", Version.emptyVersion, false));
            registry.routeFor(Integer.class).submit(1, result.completion(Long::valueOf));

            assertThatThrownBy(result::await)
                    .hasMessageContaining("core.grace")
                    .hasMessageEndingWith("; disk cannot run: no disk is fitted; tape cannot run: no tape is fitted");
        }
    }
}
