package dev.yonder.core.collective;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.yonder.ErrorCode;
import dev.yonder.YonderException;
import dev.yonder.core.link.LinkedRanks;
import dev.yonder.core.route.Messenger;
import dev.yonder.core.route.Port;
import dev.yonder.core.route.Routes;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class FailedSendTest {
    @Test
    void shouldEndTheReceiveOfAMessageThatWasLost() throws IOException {
        try (LinkedRanks ranks = new LinkedRanks(Map.of(), Map.of())) {
            List<Contexts> both = new ArrayList<>();
            for (Routes routes : ranks.routes) {
                both.add(new Contexts(
                        ranks.engine,
                        ranks.rosters.get(both.size()),
                        routes,
                        new Messenger(routes),
                        Duration.ofHours(1)));
                List.of(routes.ring(), routes.links(), routes).forEach(ranks.engine::add);
            }
            Contexts receiver = both.get(1);
            receiver.messenger.open(Port.COLLECTIVE, (source, tag, body) -> {
                if (body.length > 1000) {
                    throw new YonderException(ErrorCode.NO_RESOURCES, "no room for the data");
                }
                receiver.mailbox.receive(source, tag, body);
            });

            CompletableFuture<YonderException> root =
                    CompletableFuture.supplyAsync(() -> broadcastTwice(both.getFirst()), Thread::startVirtualThread);

            assertThat(broadcastTwice(receiver)).hasMessageContaining("no room for the data");
            assertThat(root.join()).hasMessageContaining("no room for the data");
        }
    }

    /** The root may be out of the first before it hears of the loss. */
    private static YonderException broadcastTwice(Contexts rank) {
        return catchThrowableOfType(YonderException.class, () -> {
            rank.world().broadcast(MemorySegment.ofArray(new byte[2000]), 0);
            rank.world().broadcast(MemorySegment.ofArray(new byte[2000]), 0);
        });
    }
}
