package dev.yonder.linux;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;

/** Reads the text files of {@code /proc} and of control groups. */
final class KernelFiles {
    static final long NO_NUMBER = -1;

    private KernelFiles() {}

    /** Returns the file's text, which is empty if it cannot be read. */
    static String read(Path file) {
        // Not a channel, whose temporary buffer counts against -XX:MaxDirectMemorySize.
        try (InputStream in = new FileInputStream(file.toFile())) {
            return new String(in.readAllBytes(), UTF_8);
        } catch (IOException _) {
            return "";
        }
    }

    /** Returns the number that a file starts with, or {@link #NO_NUMBER}. */
    static long number(Path file) {
        return numberAt(read(file), 0);
    }

    /** Returns the number after the label that starts a line, or {@link #NO_NUMBER}. */
    static long field(String text, String label) {
        for (int at = text.indexOf(label); at >= 0; at = text.indexOf(label, at + 1)) {
            if ((at == 0 || text.charAt(at - 1) == '\n') && text.startsWith(" ", at + label.length())) {
                return numberAt(text, at + label.length());
            }
        }
        return NO_NUMBER;
    }

    private static long numberAt(String text, int from) {
        int start = from;
        while (text.startsWith(" ", start)) {
            start++;
        }
        int end = start;
        while (end < text.length() && Character.isDigit(text.charAt(end))) {
            end++;
        }
        if (end == start) {
            return NO_NUMBER;
        }
        try {
            return Long.parseLong(text, start, end, 10);
        } catch (NumberFormatException _) {
            return Long.MAX_VALUE;
        }
    }
}
