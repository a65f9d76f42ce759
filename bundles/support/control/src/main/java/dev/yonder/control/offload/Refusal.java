package dev.yonder.control.offload;

import java.io.IOException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A refusal by a service or worker, with the name of the error code that a program is to get. */
public final class Refusal extends IOException {
    private static final long serialVersionUID = 1;
    private static final Pattern CODED = Pattern.compile("\\[([A-Z_]+)] (.*)", Pattern.DOTALL);

    private final String code;

    public Refusal(Enum<?> code, String text) {
        this(code.name(), text);
    }

    private Refusal(String code, String text) {
        super(text);
        this.code = code;
    }

    /** The console's refusals have no code; they are about the jar or name that it was given. */
    static Refusal decode(String reason) {
        Matcher parts = CODED.matcher(reason);
        return parts.matches() ? new Refusal(parts.group(1), parts.group(2)) : new Refusal("INVALID_ARGUMENT", reason);
    }

    public String code() {
        return code;
    }

    public String encode() {
        return "[" + code + "] " + getMessage();
    }
}
