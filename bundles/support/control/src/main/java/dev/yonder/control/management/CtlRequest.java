package dev.yonder.control.management;

import java.io.IOException;
import java.util.List;
import java.util.stream.Gatherers;
import java.util.stream.Stream;

/**
 * A request of {@code yonder ctl} on a control port: the word {@code ctl}, the action's code, and the operands. An
 * operand is a bundle's name or id, or a jar in Base64. A listing is answered with a table, and a change with its warnings.
 */
public record CtlRequest(Action action, List<String> operands) {
    public static final String COMMAND = "ctl";

    /** The start of the location of each bundle that such a request has installed. */
    public static final String LOCATION_PREFIX = "yonder:";

    /** Each action has its code, and the fewest and most operands that it takes. */
    public enum Action {
        LIST("list", 0, 0),
        ROUTES("routes", 0, 0),
        PEERS("peers", 0, 0),
        WAITS("waits", 0, 0),
        SETTLE("settle", 0, 0),
        START("start", 1, 1),
        STOP("stop", 1, 1),
        FORCE_STOP("force-stop", 1, 1),
        UPDATE("update", 1, 2),
        FORCE_UPDATE("force-update", 1, 2),
        /** Is answered with the time of the backend's last update and a digest of its jar, or with nothing. */
        LAST_UPDATE("last-update", 1, 1),
        ROLLBACK("rollback", 1, 1),
        FORCE_ROLLBACK("force-rollback", 1, 1),
        INSTALL("install", 1, 1),
        UNINSTALL("uninstall", 1, 1),
        FORCE_UNINSTALL("force-uninstall", 1, 1);

        private final String code;
        private final int minOperands;
        private final int maxOperands;

        Action(String code, int minOperands, int maxOperands) {
            this.code = code;
            this.minOperands = minOperands;
            this.maxOperands = maxOperands;
        }
    }

    public List<String> encode() {
        return Stream.concat(Stream.of(COMMAND, action.code), operands.stream()).toList();
    }

    /** Reads the words after {@link #COMMAND}. */
    public static CtlRequest decode(List<String> words) throws IOException {
        int operands = words.size() - 1;
        for (Action action : Action.values()) {
            if (operands >= action.minOperands
                    && operands <= action.maxOperands
                    && action.code.equals(words.getFirst())) {
                return new CtlRequest(action, words.subList(1, words.size()));
            }
        }
        throw new IOException(
                "this rank knows no action " + (words.isEmpty() ? "" : words.getFirst() + "/" + operands));
    }

    /** A table is the number of its columns, and then its cells row by row. */
    public static List<String> encodeTable(int columns, List<List<String>> rows) {
        return Stream.concat(Stream.of("" + columns), rows.stream().flatMap(List::stream))
                .toList();
    }

    public static List<List<String>> decodeTable(List<String> words) {
        return words.stream()
                .skip(1)
                .gather(Gatherers.windowFixed(Integer.parseInt(words.getFirst())))
                .toList();
    }
}
