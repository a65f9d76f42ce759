package dev.yonder.settings;

import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Collectors;

/** Guesses which name was meant by one that is not known. */
public final class Spelling {
    private static final int MOST_GUESSES = 3;

    private Spelling() {}

    /** Returns {@code there is no KIND 'given' (did you mean 'near'?); there are ...}. */
    public static String unknown(String kind, String given, Collection<String> known) {
        return "there is no " + kind + " '" + given + "'" + hint(given, known)
                + (known.isEmpty() ? "" : "; there are " + String.join(", ", known));
    }

    /** Returns {@code " (did you mean 'near'?)"}, or the empty string if no name is near, or too many are. */
    public static String hint(String given, Collection<String> known) {
        List<String> guesses = nearest(given, known, Math.max(1, given.length() / 3))
                .map(List::of)
                .orElseGet(() -> known.stream()
                        .filter(name -> holds(name, given) || holds(given, name))
                        .distinct()
                        .toList());
        return hintOf(guesses);
    }

    /** As {@link #hint}, for guesses that the caller has made. */
    static String hintOf(List<String> guesses) {
        return guesses.isEmpty() || guesses.size() > MOST_GUESSES
                ? ""
                : guesses.stream().collect(Collectors.joining("' or '", " (did you mean '", "'?)"));
    }

    /** Returns the first of the names with the least edit distance, if that is at most {@code edits}. Case does not count. */
    static Optional<String> nearest(String given, Collection<String> known, int edits) {
        return known.stream()
                .filter(name -> Math.abs(name.length() - given.length()) <= edits && distance(given, name) <= edits)
                .min(Comparator.comparingInt(name -> distance(given, name)));
    }

    private static boolean holds(String whole, String part) {
        return part.length() >= 3 && whole.toLowerCase(Locale.ROOT).contains(part.toLowerCase(Locale.ROOT));
    }

    /** Counts the characters to add, drop or replace, and the neighbours to swap. */
    private static int distance(String first, String second) {
        char[] from = first.toLowerCase(Locale.ROOT).toCharArray();
        char[] to = second.toLowerCase(Locale.ROOT).toCharArray();
        int[][] edits = new int[from.length + 1][to.length + 1];
        for (int i = 0; i <= from.length; i++) {
            for (int j = 0; j <= to.length; j++) {
                if (i == 0 || j == 0) {
                    edits[i][j] = i + j;
                    continue;
                }
                int replaced = edits[i - 1][j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1);
                edits[i][j] = Math.min(replaced, Math.min(edits[i - 1][j], edits[i][j - 1]) + 1);
                if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
                    edits[i][j] = Math.min(edits[i][j], edits[i - 2][j - 2] + 1);
                }
            }
        }
        return edits[from.length][to.length];
    }
}
