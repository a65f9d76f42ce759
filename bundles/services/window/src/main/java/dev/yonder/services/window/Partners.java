package dev.yonder.services.window;

import dev.yonder.Group;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The signals that post and start exchange with the members of a group. Thread-safe. */
final class Partners {
    private final WindowState site;
    private final Map<Integer, Pair> pairs = new ConcurrentHashMap<>();
    /** The two groups last seen, since a program mostly posts to one and starts on one. Racy but safe: their fields are final. */
    private @Nullable Chosen newer;

    private @Nullable Chosen older;

    private record Pair(Signal posts, Signal completions) {}

    /** A group's members, and their signals in the same order. */
    static final class Chosen {
        final Member[] members;
        final Signal[] posts;
        final Signal[] completions;
        private final Group group;

        private Chosen(Partners partners, Group group, int[] ranks) {
            this.group = group;
            members = new Member[ranks.length];
            posts = new Signal[ranks.length];
            completions = new Signal[ranks.length];
            for (int i = 0; i < ranks.length; i++) {
                Pair pair = partners.pairOf(ranks[i]);
                members[i] = pair.posts.member;
                posts[i] = pair.posts;
                completions[i] = pair.completions;
            }
        }
    }

    Partners(WindowState site) {
        this.site = site;
    }

    @SuppressWarnings("ReferenceEquality")
    Chosen of(Group group) {
        Chosen first = newer;
        if (first != null && first.group == group) {
            return first;
        }
        Chosen second = older;
        return second != null && second.group == group ? second : choose(group);
    }

    private Chosen choose(Group group) {
        Chosen chosen = new Chosen(this, group, site.context.ranksOf(group));
        older = newer;
        newer = chosen;
        return chosen;
    }

    private Pair pairOf(int rank) {
        Pair pair = pairs.get(rank);
        return pair != null ? pair : pairs.computeIfAbsent(rank, this::newPair);
    }

    private Pair newPair(int rank) {
        Member member = site.members[rank];
        return new Pair(
                new Signal(site, member, WindowState.Topic.POST), new Signal(site, member, WindowState.Topic.COMPLETE));
    }
}
