package dev.yonder.itests.docs;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Collection;
import java.util.List;
import java.util.stream.Stream;

/** Compares what a page lists with what the code has, in both directions. */
final class Mismatches {
    private Mismatches() {}

    static void assertListed(String where, Collection<String> listed, Collection<String> actual) {
        assertThat(actual).as("what the code has for " + where).isNotEmpty();
        assertNone(between(where, listed, actual));
    }

    static List<String> between(String where, Collection<String> listed, Collection<String> actual) {
        return Stream.concat(
                        actual.stream().filter(name -> !listed.contains(name)).map(name -> "add " + name + " to "),
                        listed.stream().filter(name -> !actual.contains(name)).map(name -> "remove " + name + " from "))
                .distinct()
                .map(advice -> advice + where)
                .toList();
    }

    static void assertNone(List<String> advice) {
        if (!advice.isEmpty()) {
            throw new AssertionError("the manual and the code differ:\n  " + String.join("\n  ", advice));
        }
    }
}
