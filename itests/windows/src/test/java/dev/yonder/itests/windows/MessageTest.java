package dev.yonder.itests.windows;

import static dev.yonder.Communicator.ANY;
import static dev.yonder.ErrorCode.INTERRUPTED;
import static dev.yonder.ErrorCode.INVALID_ARGUMENT;
import static dev.yonder.harness.Bytes.assertSameBytes;
import static dev.yonder.harness.Bytes.longs;
import static dev.yonder.harness.Failures.assertFails;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.yonder.Communicator;
import dev.yonder.Message;
import dev.yonder.Request;
import dev.yonder.harness.Await;
import dev.yonder.harness.Bytes;
import dev.yonder.harness.Collective;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import dev.yonder.harness.Signals;
import dev.yonder.harness.Task;
import dev.yonder.harness.Trial;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.BiFunction;
import java.util.function.IntFunction;
import java.util.function.IntUnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

class MessageTest {
    private static final int EAGER = 64 << 10;
    private static final int[] LENGTHS = {0, 1, 40, 41, 3000, EAGER - 1, EAGER, EAGER + 1, 2 * EAGER, 1_300_001};
    private static final SegmentAllocator HEAP = (size, _) -> Bytes.zeros(size);

    private static void assertMessage(int origin, int tag, MemorySegment data, Message message) {
        assertEquals(origin, message.origin(), "the origin");
        assertEquals(tag, message.tag(), "the tag");
        assertSameBytes(data, message.data(), "the message from " + origin + " with tag " + tag);
    }

    @Scenario
    void shouldCarryEveryLengthInEveryKindOfBufferToOthersAndItself(Rank rank) {
        Communicator communicator = rank.communicator().split(0, -rank.id());
        for (int distance = 0; distance < 2; distance++) {
            int target = (communicator.rank() + distance) % 3;
            int origin = (communicator.rank() + 3 - distance) % 3;
            try (AnyBuffers buffers = new AnyBuffers(rank, distance)) {
                for (int length : LENGTHS) {
                    MemorySegment source = buffers.allocate(length)
                            .copyFrom(Bytes.random(communicator.rank(), length))
                            .asReadOnly();
                    MemorySegment expected = Bytes.random(origin, length);

                    MemorySegment roomy = buffers.allocate(length + 9);
                    Request<Message> early = communicator.receiveAsync(roomy, origin, length);
                    communicator.send(source, target, length);
                    assertMessage(origin, length, expected, early.await());
                    assertSameBytes(expected, roomy.asSlice(0, length), "the destination");
                    Bytes.assertZero(roomy.asSlice(length), "the rest of the destination");

                    Request<Void> first = communicator.sendAsync(source, target, 0);
                    Request<Void> second = communicator.sendAsync(source, target, Integer.MAX_VALUE);
                    assertMessage(
                            origin,
                            Integer.MAX_VALUE,
                            expected,
                            communicator.receive(buffers, origin, Integer.MAX_VALUE));
                    assertMessage(origin, 0, expected, communicator.receive(buffers.allocate(length), origin, 0));
                    Request.awaitAll(List.of(first, second));
                }
            }
        }
    }

    /** Every rank sends each a seeded list, and takes what it is sent by a random mix of patterns. */
    @Scenario(ranks = 5)
    void shouldGiveTheOldestMessageThatMatches(Rank rank) {
        record Sent(int tag, MemorySegment data) {}
        BiFunction<Integer, Integer, List<Sent>> plan = (from, to) -> {
            SplittableRandom random = new SplittableRandom(Long.getLong("yonder.test.seed", 1) * 64 + from * 8L + to);
            return Stream.generate(() -> new Sent(
                            random.nextInt(3),
                            Bytes.random(random.nextLong(), random.nextInt(1 << random.nextInt(19)))))
                    .limit(30)
                    .collect(Collectors.toCollection(ArrayList::new));
        };
        Communicator all = rank.communicator();
        List<Request<Void>> sends = new ArrayList<>();
        List<List<Sent>> due = new ArrayList<>();
        for (int peer = 0; peer < rank.size(); peer++) {
            for (Sent sent : plan.apply(rank.id(), peer)) {
                sends.add(all.sendAsync(sent.data(), peer, sent.tag()));
            }
            due.add(plan.apply(peer, rank.id()));
        }
        SplittableRandom random = new SplittableRandom(rank.id());
        while (due.stream().anyMatch(list -> !list.isEmpty())) {
            int from = random.nextInt(rank.size());
            if (!due.get(from).isEmpty()) {
                int tag = random.nextBoolean() ? ANY : due.get(from).getLast().tag();
                int origin = random.nextBoolean() ? ANY : from;
                Message message = all.receive(HEAP, origin, tag);
                List<Sent> left = due.get(origin == ANY ? message.origin() : origin);
                int oldest =
                        tag == ANY ? 0 : left.stream().map(Sent::tag).toList().indexOf(tag);
                Sent sent = left.remove(oldest);
                assertMessage(origin == ANY ? message.origin() : origin, sent.tag(), sent.data(), message);
            }
        }
        Request.awaitAll(sends);
    }

    @Scenario(ranks = 2)
    void shouldServeReceivesInTheOrderOfTheirCalls(Rank rank) {
        Communicator all = rank.communicator();
        int[][] patterns = {{ANY, ANY}, {rank.next(), 5}, {ANY, 5}, {rank.next(), ANY}, {ANY, ANY}, {rank.next(), 5}};
        List<Request<Message>> receives = Stream.of(patterns)
                .map(pattern -> all.receiveAsync(Bytes.zeros(2 * EAGER), pattern[0], pattern[1]))
                .toList();
        IntFunction<MemorySegment> data = i -> Bytes.random(i, i % 2 == 0 ? 2 * EAGER : i);
        rank.barrier();
        IntStream.range(0, patterns.length).forEach(i -> all.send(data.apply(i), rank.next(), 5));
        for (int i = patterns.length - 1; i >= 0; i--) {
            assertMessage(rank.next(), 5, data.apply(i), receives.get(i).await());
        }
    }

    @Scenario(ranks = 2)
    void shouldKeepAMessageThatAReceiveCouldNotTake(Rank rank) {
        Communicator all = rank.communicator();
        for (int length : new int[] {9, 5000, 3 * EAGER}) {
            Request<Message> early = all.receiveAsync(Bytes.zeros(length - 1), rank.next(), 1);
            rank.barrier();
            Request<Void> send = all.sendAsync(Bytes.random(length, length), rank.next(), 1);
            all.send(longs(2), rank.next(), 1);
            assertFails(INVALID_ARGUMENT, early::await);
            String text = assertFails(INVALID_ARGUMENT, () -> all.receive(Bytes.zeros(length - 1), ANY, ANY))
                    .getMessage();
            assertTrue(text.contains("" + length) && text.contains("" + (length - 1)), text);
            SegmentAllocator failing = (_, _) -> {
                throw new ArithmeticException("the program's own mistake");
            };
            assertThrows(ArithmeticException.class, () -> all.receive(failing, rank.next(), 1));
            assertThrows(RuntimeException.class, () -> all.receive((size, _) -> Bytes.zeros(size - 1), rank.next(), 1));

            assertMessage(rank.next(), 1, Bytes.random(length, length), all.receive(HEAP, rank.next(), 1));
            assertMessage(rank.next(), 1, longs(2), all.receive(HEAP, rank.next(), 1));
            send.await();
        }
    }

    @Scenario(ranks = 2)
    void shouldCopyAConfinedSourceAtTheCallAndFillAConfinedDestinationOnItsThread(Rank rank) {
        Communicator all = rank.communicator();
        for (int length : new int[] {8, 3 * EAGER}) {
            try (Arena arena = Arena.ofConfined()) {
                MemorySegment destination = arena.allocate(length);
                Request<Message> receive = all.receiveAsync(destination, rank.next(), 0);
                Request<Void> send;
                try (Arena brief = Arena.ofConfined()) {
                    send = all.sendAsync(
                            brief.allocate(length).copyFrom(Bytes.random(rank.id(), length)), rank.next(), 0);
                }
                // The sends end although neither destination's thread looks at its request.
                send.await();
                rank.barrier();
                Await.until("the receive ends", receive::isDone);
                assertSameBytes(Bytes.random(rank.next(), length), destination, "the destination");
                assertMessage(rank.next(), 0, destination, receive.await());
            }
        }
    }

    @Scenario(ranks = 2)
    void shouldMoveMessagesWhileTheOtherSideComputes(Rank rank) {
        Communicator all = rank.communicator();
        MemorySegment large = Bytes.random(1, 3_000_000);
        if (rank.id() == 0) {
            IntStream.range(0, 50).forEach(i -> all.send(Bytes.random(i, EAGER), 1, 1));
            all.send(large, 1, 2);
            Request<Void> send = all.sendAsync(large, 1, 3);
            Signals.raise(rank, "sent-unreceived");
            Signals.await(rank, "received-unaided");
            send.await();
        } else {
            Request<Message> receive = all.receiveAsync(Bytes.zeros(large.byteSize()), 0, 2);
            Signals.await(rank, "sent-unreceived");
            assertMessage(0, 3, large, all.receive(HEAP, 0, 3));
            IntStream.range(0, 50).forEach(i -> assertMessage(0, 1, Bytes.random(i, EAGER), all.receive(HEAP, 0, 1)));
            assertMessage(0, 2, large, receive.await());
            Signals.raise(rank, "received-unaided");
        }
    }

    @Scenario(ranks = 2)
    void shouldMakeSendersWaitPastTheBoundAndHoldUpNothingElse(Rank rank) {
        Communicator all = rank.communicator();
        Communicator other = all.duplicate();
        for (int length : new int[] {EAGER, 2000}) {
            int room = (16 << 20) / (length + 128);
            // What the target has received but not yet reported may count as room too.
            int most = ((16 << 20) + (256 << 10)) / (length + 128);
            MemorySegment data = Bytes.random(length, length);
            List<Request<Void>> beyond = new ArrayList<>();
            if (rank.id() == 0) {
                IntStream.range(0, room).forEach(tag -> all.send(data, 1, tag));
                IntStream.rangeClosed(room, most).forEach(tag -> beyond.add(all.sendAsync(data, 1, tag)));
            }
            Collective.ALLTOALL.check(Trial.of(all, 1, 200_000));
            other.send(data, rank.next(), 0);
            assertMessage(rank.next(), 0, data, other.receive(HEAP, ANY, ANY));
            assertTrue(rank.id() == 1 || !beyond.getLast().isDone(), "a send past the bound has ended");
            rank.barrier();
            for (int tag = 0; rank.id() == 1 && tag <= most; tag++) {
                assertMessage(0, tag, data, all.receive(HEAP, 0, ANY));
            }
            Request.awaitAll(beyond);
            rank.barrier();
        }
    }

    @Scenario
    void shouldKeepTheMessagesOfCommunicatorsApart(Rank rank) {
        // Each is used as soon as it is made, perhaps before the target has it.
        List<Communicator> communicators = new ArrayList<>();
        for (int i = 0; i < 20; i++) {
            communicators.add(rank.communicator().duplicate());
            communicators.getLast().send(longs(i), rank.next(), 0);
        }
        for (int i = communicators.size() - 1; i >= 0; i--) {
            assertMessage(rank.previous(), 0, longs(i), communicators.get(i).receive(longs(-1), ANY, ANY));
        }
    }

    @Scenario(ranks = 2)
    void shouldLetAnInterruptEndAReceiveButNotASend(Rank rank) {
        Communicator all = rank.communicator();
        Task receiver = Task.start(() -> {
            assertFails(INTERRUPTED, () -> all.receive(longs(0), ANY, ANY));
            assertFails(INTERRUPTED, () -> all.receive(HEAP, ANY, ANY));
            assertTrue(Thread.interrupted());
        });
        receiver.awaitParked().thread().interrupt();
        receiver.join();
        rank.barrier();

        MemorySegment large = Bytes.random(1, EAGER + 1);
        Task sender = Task.start(() -> {
            all.send(large, rank.next(), 4);
            assertTrue(Thread.interrupted());
        });
        sender.awaitParked().thread().interrupt();
        rank.barrier();
        assertMessage(rank.next(), 4, large, all.receive(HEAP, ANY, ANY));
        sender.join();
    }

    @Scenario
    void shouldServeManyThreadsOnOneCommunicatorBesideItsCollectives(Rank rank) {
        Communicator all = rank.communicator();
        IntUnaryOperator length = round -> round % 10 == 9 ? 2 * EAGER : 11 * round;
        Task.inParallel(rank.id() == 1 ? Thread.ofVirtual() : Thread.ofPlatform(), 7, thread -> {
            int tag = thread / 2;
            for (int round = 0; round < 60; round++) {
                MemorySegment data = Bytes.random(100L * tag + round, length.applyAsInt(round));
                if (thread == 6) {
                    Collective.ALLGATHER.check(Trial.of(all, round, length.applyAsInt(round)));
                } else if (thread % 2 == 0) {
                    all.send(data, rank.next(), tag);
                } else {
                    assertMessage(rank.previous(), tag, data, all.receive(Bytes.zeros(2 * EAGER), ANY, tag));
                }
            }
        });
    }
}
