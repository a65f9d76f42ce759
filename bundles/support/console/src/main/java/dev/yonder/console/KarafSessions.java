package dev.yonder.console;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.lang.reflect.Proxy;
import java.util.Map;
import org.apache.felix.service.command.CommandSession;
import org.apache.karaf.shell.api.console.Session;
import org.apache.karaf.shell.api.console.SessionFactory;
import org.apache.karaf.shell.api.console.Terminal;

/** Opens Gogo sessions in Karaf, whose commands run only in a session that Karaf has made. Only Karaf loads this class. */
final class KarafSessions {
    private static final int COLUMNS = 200;

    private KarafSessions() {}

    static CommandSession open(Object factory, OutputStream output) {
        PrintStream out = new PrintStream(output, true, UTF_8);
        // A session with no parent asks JAAS for its user, by a call that throws from JDK 24 on.
        Terminal terminal = withDefaults(
                Terminal.class, Map.of("getType", "dumb", "getWidth", COLUMNS, "getHeight", Integer.MAX_VALUE));
        Session parent = withDefaults(Session.class, Map.of("getTerminal", terminal));
        Session session = ((SessionFactory) factory).create(InputStream.nullInputStream(), out, out, parent);
        session.put(Session.SUBSHELL, "");
        return (CommandSession) session.get(".commandSession");
    }

    /** Returns an object whose other methods give false or null. */
    private static <T> T withDefaults(Class<T> type, Map<String, Object> answers) {
        return type.cast(Proxy.newProxyInstance(
                type.getClassLoader(),
                new Class<?>[] {type},
                (_, method, _) -> method.getReturnType() == boolean.class ? false : answers.get(method.getName())));
    }
}
