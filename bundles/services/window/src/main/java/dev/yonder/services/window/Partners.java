package dev.yonder.services.window;

import dev.yonder.Group;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The signals that post and start exchange with the members of a group. Thread-safe. */
final class Partners {
    private final WindowState site;
    private final Map<Member, Pair> pairs = new ConcurrentHashMap<>();
    private final Function<Member, Pair> newPair;
    /** The two groups last seen, since a program mostly posts to one and starts on one. Racy but safe: their fields are final. */
    private @Nullable Chosen newer;

    private @Nullable Chosen older;

    private record Pair(Signal posts, Signal completions) {}

    /** A group's members, and their signals in the same order. */
    @SuppressWarnings("ArrayRecordComponent")
    record Chosen(Group group, Member[] members, Signal[] posts, Signal[] completions) {}

    Partners(WindowState site) {
        this.site = site;
        newPair = member -> new Pair(new Signal(site, member, true), new Signal(site, member, false));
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
        int[] ranks = site.context.ranksOf(group);
        Chosen chosen = new Chosen(group, new Member[ranks.length], new Signal[ranks.length], new Signal[ranks.length]);
        for (int i = 0; i < ranks.length; i++) {
            Pair pair = pairs.computeIfAbsent(site.members[ranks[i]], newPair);
            chosen.members[i] = pair.posts.member;
            chosen.posts[i] = pair.posts;
            chosen.completions[i] = pair.completions;
        }
        older = newer;
        newer = chosen;
        return chosen;
    }
}
