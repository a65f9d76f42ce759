package dev.yonder.harness;

import dev.yonder.Yonder;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;

/** The program of each rank of a {@link Job}. It runs each order on a new thread, and leaves when the test hangs up. */
public final class RankAgent {
    static final String SOCKET = "test.socket";

    private RankAgent() {}

    /** Takes the job's folder. */
    public static void main(String[] arguments) throws IOException {
        Path directory = Path.of(arguments[0]);
        try (Yonder yonder = Yonder.join();
                Line line = new Line(SocketChannel.open(UnixDomainSocketAddress.of(directory.resolve(SOCKET))))) {
            Rank rank = Rank.ofProcess(yonder, directory);
            line.send(new Line.Hello(rank.id(), Processes.innerName("self")));
            try {
                while (true) {
                    Line.Order order = line.receive(Line.Order.class);
                    Thread.ofPlatform().daemon().name("step-" + order.id()).start(() -> obey(order, rank, line));
                }
            } catch (IOException _) {
                // The test is over.
            }
        }
    }

    private static void obey(Line.Order order, Rank rank, Line line) {
        Line.Answer answer;
        try {
            answer = new Line.Answer(
                    order.id(), false, (Serializable) order.query().ask(rank));
        } catch (Throwable failure) {
            answer = new Line.Answer(order.id(), true, Failures.stackTrace(failure));
        }
        // An interrupt that the step left behind would close the channel.
        boolean _ = Thread.interrupted();
        try {
            line.send(answer);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
