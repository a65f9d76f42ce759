package dev.yonder.itests.verbs;

import dev.yonder.Communicator;
import dev.yonder.harness.Configuration;
import dev.yonder.harness.Rank;
import dev.yonder.harness.Scenario;
import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The scenarios of {@code itests/windows}, run in {@link LocalRanks}. */
final class WindowScenarios {
    private WindowScenarios() {}

    /** Returns what a name stands for: {@code Class.method}, or those of a class's scenarios that fit the job and a network. */
    static Stream<Method> named(String name) {
        String[] parts = name.split("\\.", 2);
        try {
            Class<?> suite = Class.forName("dev.yonder.itests.windows." + parts[0]);
            return parts.length == 2
                    ? Stream.of(suite.getDeclaredMethod(parts[1], Rank.class))
                    : Stream.of(suite.getDeclaredMethods())
                            .filter(WindowScenarios::fits)
                            .sorted(Comparator.comparing(Method::getName));
        } catch (ReflectiveOperationException e) {
            throw new IllegalArgumentException("there is no scenario " + name, e);
        }
    }

    private static boolean fits(Method method) {
        Scenario scenario = method.getAnnotation(Scenario.class);
        return scenario != null
                && scenario.ranks() <= LocalRanks.SIZE
                && List.of(scenario.on()).contains(Configuration.TCP)
                && List.of(method.getParameterTypes()).equals(List.of(Rank.class));
    }

    static void run(LocalRanks job, Method scenario) {
        int size = scenario.getAnnotation(Scenario.class).ranks();
        job.onAll(rank -> {
            Communicator world = rank.communicator();
            Optional<Communicator> communicator = world.subset(world.group(
                    LocalRanks.first(size).stream().mapToInt(Integer::intValue).toArray()));
            if (communicator.isPresent()) {
                Constructor<?> constructor = scenario.getDeclaringClass().getDeclaredConstructor();
                constructor.setAccessible(true);
                scenario.setAccessible(true);
                scenario.invoke(constructor.newInstance(), rank.on(communicator.get()));
            }
        });
    }
}
