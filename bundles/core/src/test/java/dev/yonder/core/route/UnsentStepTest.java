package dev.yonder.core.route;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.core.mailbox.Fragment;
import dev.yonder.core.mailbox.MailboxSender;
import dev.yonder.core.mailbox.Mailboxes;
import dev.yonder.core.wire.Outbox;
import java.io.IOException;
import org.junit.jupiter.api.Test;

class UnsentStepTest {
    private static final int MESSAGE = Fragment.STEP + 1;

    @Test
    void shouldNotHoldACollectiveForMessagesBehindItsStep() throws IOException {
        try (LoneRank rank = new LoneRank()) {
            Mailboxes mailboxes = new Mailboxes(rank.mesh, 2, (_, _) -> {});
            MailboxSender sender = mailboxes.with(1).sender;
            Outbox outbox = rank.routes.to(1).stream().outbox;
            rank.engine.lock();
            try {
                sender.send(Fragment.STEP, 1, 0, new long[1], 0, 8);
                long afterStep = outbox.written();
                sender.send(MESSAGE, 1, 0, new long[1], 0, 8);

                outbox.resumeAt(afterStep - 1);
                mailboxes.work(true);
                assertThat(sender.isSending()).isTrue();

                outbox.resumeAt(afterStep);
                mailboxes.work(true);
                assertThat(sender.isSending()).isFalse();
            } finally {
                rank.engine.unlock(false);
            }
            mailboxes.close();
        }
    }
}
