package dev.yonder.services.offload.host;

import dev.yonder.control.ControlChannel;
import dev.yonder.control.JobKey;
import dev.yonder.control.Settings;
import dev.yonder.services.offload.circle.Layout;
import java.io.IOException;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.stream.Stream;

/** The control connection by which a host seats one worker in a circle. The worker stays for as long as it is open. */
final class Enlistment {
    final Layout.Entry entry;
    private final ControlChannel channel;

    /** Has the worker open its place. Closes the channel if it fails. */
    Enlistment(HostService service, ControlChannel channel, JobKey key, long id, int maxTasks) throws IOException {
        this.channel = channel;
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
    }

    /** Returns when the worker has left, or {@link #close()} is called because it has failed. */
    void dismiss() {
        try {
            channel.setTimeout(Duration.ZERO);
            channel.ask(List.of("leave"));
        } catch (IOException _) {
            // It has gone already.
        } finally {
            close();
        }
    }

    void close() {
        Hosting.closeQuietly(channel);
    }
}
