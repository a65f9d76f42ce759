package dev.yonder.harness;

import java.io.IOException;
import java.io.ObjectStreamException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/** The test's end of one {@link RankAgent}. Thread-safe. */
final class RankProcess implements RankRunner {
    private final int rank;
    private final ProcessHandle process;
    private final Line line;
    private final AtomicLong orders = new AtomicLong();
    private final Map<Long, CompletableFuture<Object>> open = new ConcurrentHashMap<>();
    private volatile boolean gone;

    RankProcess(Line line, Command launcher) throws IOException {
        this.line = line;
        Line.Hello hello = line.receive(Line.Hello.class);
        rank = hello.rank();
        process = launcher.family().stream()
                .filter(member ->
                        Processes.innerName(Long.toString(member.pid())).equals(hello.process()))
                .findAny()
                .orElseThrow();
        Thread.ofPlatform().daemon().name("answers-of-rank-" + rank).start(this::readAnswers);
    }

    @Override
    public int rank() {
        return rank;
    }

    ProcessHandle process() {
        return process;
    }

    @SuppressWarnings("unchecked") // The answer is what the query returned.
    @Override
    public <T> CompletableFuture<T> submit(Step.Query<T> query) {
        long id = orders.incrementAndGet();
        CompletableFuture<Object> answer = new CompletableFuture<>();
        open.put(id, answer);
        try {
            line.send(new Line.Order(id, query));
        } catch (ObjectStreamException e) {
            throw new IllegalArgumentException("a step captures a value that cannot be sent", e);
        } catch (IOException _) {
            gone = true;
        }
        if (gone) {
            failOpenOrders();
        }
        return (CompletableFuture<T>) answer;
    }

    private void readAnswers() {
        try {
            while (true) {
                Line.Answer answer = line.receive(Line.Answer.class);
                CompletableFuture<Object> order = open.remove(answer.id());
                if (order != null && answer.failed()) {
                    order.completeExceptionally(new AssertionError("rank " + rank + ": " + answer.value()));
                } else if (order != null) {
                    order.complete(answer.value());
                }
            }
        } catch (IOException _) {
            gone = true;
            failOpenOrders();
        }
    }

    private void failOpenOrders() {
        open.values()
                .forEach(order ->
                        order.completeExceptionally(new AssertionError("rank " + rank + " ended without an answer")));
    }

    @Override
    public boolean hasEnded() {
        return Processes.hasEnded(process);
    }

    @Override
    public void crash() {
        process.destroyForcibly();
    }

    @Override
    public void hangUp() {
        try {
            line.close();
        } catch (IOException _) {
            // The rank has gone already.
        }
    }
}
