package dev.yonder.services.offload.host;

import dev.yonder.control.ControlChannel;
import dev.yonder.control.JobKey;
import dev.yonder.control.offload.ServiceClient;
import dev.yonder.services.offload.circle.Layout;
import dev.yonder.settings.Settings;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.util.Base64;
import java.util.List;
import java.util.stream.Stream;

/** The control connection by which a host seats one worker in a circle. The worker stays for as long as it is open. */
final class Enlistment {
    final Layout.Entry entry;
    private final ControlChannel channel;
    private final ServiceClient service;
    private volatile boolean seated;

    /** Has the worker open its place. Closes the channel if it fails. */
    Enlistment(HostService service, ControlChannel channel, JobKey key, long id, int maxTasks) throws IOException {
        this.channel = channel;
        this.service = service.client;
        Settings settings = service.lease.settings();
        try {
            channel.setTimeout(settings.timeout());
            List<String> contact = channel.ask(List.of(
                    "offload",
                    key.text(),
                    service.workerAddress().getHostAddress(),
                    settings.timeout().toMillis() + "ms",
                    settings.grace().toMillis() + "ms"));
            entry = new Layout.Entry(id, maxTasks, contact.getFirst());
        } catch (IOException e) {
            close();
            throw e;
        }
    }

    void seat(int seat, boolean domain, List<byte[]> participants) throws IOException {
        channel.ask(Stream.concat(
                        Stream.of("" + seat, "" + domain),
                        participants.stream().map(Base64.getEncoder()::encodeToString))
                .toList());
        seated = true;
    }

    /** Returns when the worker has left, its service is silent, or {@link #close()} is called because it has failed. */
    void dismiss() {
        try {
            if (seated) {
                channel.send(List.of("leave"));
                while (!hasAnswered()) {
                    service.connect().close();
                }
            }
        } catch (IOException _) {
            // It has gone already.
        } finally {
            close();
        }
    }

    private boolean hasAnswered() throws IOException {
        try {
            channel.receive();
            return true;
        } catch (SocketTimeoutException _) {
            return false;
        }
    }

    void close() {
        Hosting.closeQuietly(channel);
    }
}
