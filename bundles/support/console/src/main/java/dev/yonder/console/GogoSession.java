package dev.yonder.console;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.control.ControlChannel;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.List;
import org.apache.felix.service.command.CommandProcessor;
import org.apache.felix.service.command.CommandSession;
import org.apache.felix.service.command.Converter;
import org.osgi.framework.BundleContext;

/** Runs a client's lines in Gogo. Each is answered by any number of {@code out TEXT}, and then success or a refusal. */
final class GogoSession extends OutputStream {
    private final ControlChannel channel;
    private final ByteArrayOutputStream line = new ByteArrayOutputStream();

    private GogoSession(ControlChannel channel) {
        this.channel = channel;
    }

    /** Takes Karaf's session factory or Gogo's command processor, and returns when the client leaves. */
    static void serve(Object factory, boolean inKaraf, BundleContext context, ControlChannel channel)
            throws IOException {
        GogoSession output = new GogoSession(channel);
        try (CommandSession session = inKaraf
                ? KarafSessions.open(factory, output)
                : ((CommandProcessor) factory).createSession(InputStream.nullInputStream(), output, output)) {
            // Our stop, start and update come before Felix's.
            session.put("SCOPE", inKaraf ? "yonder:shell:bundle:*" : "yonder:gogo:*");
            session.put("context", context.getBundle(0).getBundleContext());
            channel.answer(List.of());
            while (true) {
                output.execute(session, String.join(" ", channel.receive()));
            }
        } catch (EOFException _) {
            // The client has left.
        }
    }

    private void execute(CommandSession session, String command) throws IOException {
        String failure = "";
        try {
            Object result = session.execute(command);
            // A condition, such as whether grep matched, is not output.
            if (result != null && !(result instanceof Boolean)) {
                write((session.format(result, Converter.INSPECT).toString().stripTrailing() + "\n").getBytes(UTF_8));
            }
        } catch (Exception e) {
            failure = e.getMessage() == null ? e.toString() : e.getMessage();
        }
        finish(failure);
    }

    private synchronized void finish(String failure) throws IOException {
        sendLine();
        if (failure.isEmpty()) {
            channel.answer(List.of());
        } else {
            channel.refuse(failure);
        }
    }

    /** Sends whole lines, so that no character is split. Commands in a pipeline call it from threads of their own. */
    @Override
    public synchronized void write(int value) throws IOException {
        line.write(value);
        if (value == '\n') {
            sendLine();
        }
    }

    private void sendLine() throws IOException {
        if (line.size() > 0) {
            String text = line.toString(UTF_8);
            line.reset();
            channel.send(List.of("out", text));
        }
    }
}
