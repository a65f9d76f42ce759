package dev.yonder.services.window;

import dev.yonder.Group;
import dev.yonder.window.Epoch;
import java.util.Arrays;

/** The origin's side of post and start. Its nth start on a target uses that target's nth post. Thread-safe. */
final class Starts {
    private final WindowState site;
    private final Epochs epochs;
    private final Partners partners;

    Starts(WindowState site, Partners partners) {
        this.site = site;
        this.epochs = site.epochs;
        this.partners = partners;
    }

    /** Takes whether to wait for the posts. */
    Epoch start(Group group, boolean checked) {
        Partners.Chosen targets = partners.of(group);
        StartEpoch epoch = new StartEpoch(targets);
        epochs.beginStart();
        for (Signal post : targets.posts()) {
            post.awaited++;
        }
        try {
            site.context.markUser();
            for (int i = 0; checked && i < targets.posts().length; i++) {
                targets.posts()[i].await("start", false);
            }
            epochs.open(epoch);
            return epoch;
        } catch (RuntimeException e) {
            for (Signal post : targets.posts()) {
                post.awaited--;
            }
            epochs.endStart();
            throw e;
        }
    }

    private final class StartEpoch extends Claim {
        private final Signal[] completions;

        StartEpoch(Partners.Chosen targets) {
            super(targets.members());
            completions = targets.completions();
        }

        @Override
        boolean covers(Member member) {
            return Arrays.asList(members).contains(member);
        }

        @Override
        public void close() {
            if (epochs.end(this, false)) {
                try {
                    site.awaitOperations(members, false);
                    complete(epochs.endLosses(this));
                } finally {
                    epochs.endStart();
                }
            }
        }

        /** Notes outlast a swap of any length, and need no order here: whatever they announce has completed. */
        private void complete(Losses.Report lost) {
            boolean noted = false;
            for (Signal completion : completions) {
                if (lost.isEmpty()) {
                    noted |= completion.send();
                } else {
                    completion.sendWithLosses(LostIncoming.encode(lost.byTarget()));
                    noted = true;
                }
            }
            if (noted) {
                site.engine.progress();
            }
            lost.check();
        }
    }
}
