package dev.yonder.harness;

import dev.yonder.Communicator;
import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The job in which the scenarios of one configuration run, one at a time. It starts on first use. */
final class SharedJob implements AutoCloseable {
    private final Configuration configuration;
    private @Nullable Job job;
    private @Nullable AssertionError startFailure;

    SharedJob(Configuration configuration) {
        this.configuration = configuration;
    }

    Job get() {
        if (startFailure != null) {
            throw new AssertionError("the job did not start for an earlier scenario");
        }
        if (job == null) {
            try {
                // The job that uses every kind of route runs across processes, and has optimised code, whose races
                // differ.
                job = configuration == Configuration.MIXED
                        ? configuration.start(Scenario.WORLD_SIZE, Sandbox.OPTIMISED)
                        : configuration.startInJvm(Scenario.WORLD_SIZE);
                job.onAll(SharedJob::makeCommunicators);
            } catch (AssertionError e) {
                startFailure = e;
                throw e;
            }
        }
        return job;
    }

    /** Keeps a communicator of the first ranks for each size, so that ranks outside a scenario stay asleep. */
    private static void makeCommunicators(Rank rank) {
        Communicator world = rank.communicator();
        for (int size = 1; size <= world.size(); size++) {
            String name = nameOf(size);
            world.subset(world.group(IntStream.range(0, size).toArray())).ifPresent(first -> rank.keep(name, first));
        }
    }

    private static String nameOf(int size) {
        return "first " + size + " ranks";
    }

    void runInRanks(Method scenario, int size) {
        Class<?> owner = scenario.getDeclaringClass();
        String name = scenario.getName();
        Class<?>[] types = scenario.getParameterTypes();
        Configuration chosen = configuration;
        get().on(IntStream.range(0, size).boxed().toList(), rank -> {
            Rank member = rank.on(rank.kept(nameOf(size), Communicator.class).duplicate());
            invoke(owner.getDeclaredMethod(name, types), List.of(member, chosen).subList(0, types.length));
        });
    }

    private static void invoke(Method scenario, List<?> arguments) throws Exception {
        Constructor<?> constructor = scenario.getDeclaringClass().getDeclaredConstructor();
        constructor.setAccessible(true);
        scenario.setAccessible(true);
        try {
            scenario.invoke(constructor.newInstance(), arguments.toArray());
        } catch (InvocationTargetException e) {
            switch (e.getCause()) {
                case Error error -> throw error;
                case Exception exception -> throw exception;
                case null, default -> throw e;
            }
        }
    }

    /** Stops a job that a failed scenario may have left in any state. */
    void discard() {
        try (Job _ = job) {
            job = null;
        }
    }

    /** Checks that the routes never moved and that the job ends well. */
    @Override
    public void close() {
        try {
            if (job != null) {
                job.onAll(configuration::checkRoutes);
                Command.Result _ = job.finish().succeeded();
            }
        } finally {
            discard();
        }
    }
}
