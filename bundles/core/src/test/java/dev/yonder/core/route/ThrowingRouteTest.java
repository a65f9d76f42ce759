package dev.yonder.core.route;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.core.Completion;
import dev.yonder.core.Fault;
import dev.yonder.core.Progress;
import dev.yonder.core.mesh.Simulation;
import dev.yonder.core.ring.Operation;
import dev.yonder.core.ring.Route;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Whatever is thrown inside a route, each operation is carried out at most once and ends once, and the next goes on. */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ThrowingRouteTest {
    private static final long PORT = 1000;

    private final List<Long> delivered = new ArrayList<>();
    private final List<String> ends = new ArrayList<>();
    private final Simulation ranks = new Simulation(1);
    private Routes routes;

    @BeforeEach
    void wire() throws IOException {
        for (String host : List.of("a", "b")) {
            ranks.add(host, Map.of(), Duration.ofSeconds(1)).mesh.openPort(PORT, (_, tag, _) -> delivered.add(tag));
        }
        routes = ranks.nodes.getFirst().mesh.routes;
        ranks.run(2, Duration.ofSeconds(1));
    }

    @AfterEach
    void stop() {
        ranks.close();
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void shouldFailAnOperationThatThrowsAsItStarts(int peer) {
        PeerRoute route = routes.to(peer);
        publish(route, 1, new byte[1], noted(() -> {}));
        publish(route, 2, null, noted(() -> {}));
        publish(route, 3, new byte[1], noted(() -> {}));
        ranks.settle();

        assertThat(delivered).containsExactly(1L, 3L);
        assertThat(ends).hasSize(3).startsWith("done").endsWith("done");
        assertThat(ends.get(1)).contains("OUTCOME_UNKNOWN", "NullPointerException");
        assertThat(route.isIdle()).isTrue();
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void shouldNotRepeatAnOperationWhoseCompletionThrows(int peer) {
        PeerRoute route = routes.to(peer);
        publish(route, 1, new byte[1], noted(() -> {
            throw new InternalError("in a completion");
        }));
        publish(route, 2, new byte[1], noted(() -> {}));
        ranks.settle();

        assertThat(delivered).containsExactly(1L, 2L);
        assertThat(ends).containsExactly("done", "done");
        assertThat(route.isIdle()).isTrue();
    }

    @Test
    void shouldOfferAnOperationAgainThatItsRouteCouldNotTake() {
        Route route = new Route(routes.engine) {
            private int offers;

            @Override
            public Progress.Blocker blocker() {
                return new Progress.Blocker("put", "a test");
            }

            @Override
            protected Operation accept(Operation operation) {
                if (++offers == 2) {
                    throw new InternalError("in a route");
                }
                delivered.add(operation.operand);
                end(operation);
                return operation;
            }
        };
        for (long tag = 1; tag <= 3; tag++) {
            publish(route, tag, null, noted(() -> {}));
        }
        ranks.settle();

        assertThat(delivered).containsExactly(1L, 2L, 3L);
        assertThat(ends).containsExactly("done", "done", "done");
    }

    private void publish(Route route, long tag, byte[] body, Completion completion) {
        long sequence = routes.ring.claim(route);
        Operation operation = routes.ring.at(sequence);
        operation.kind = Operation.Kind.MESSAGE;
        operation.id = PORT;
        operation.operand = tag;
        operation.payload = body;
        operation.completion = completion;
        routes.ring.publish(sequence);
    }

    private Completion noted(Runnable afterwards) {
        return new Completion() {
            @Override
            public void succeed(long result) {
                ends.add("done");
                afterwards.run();
            }

            @Override
            public void fail(Fault fault) {
                ends.add(fault.toString());
                afterwards.run();
            }
        };
    }
}
