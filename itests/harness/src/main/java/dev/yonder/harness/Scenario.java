package dev.yonder.harness;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.TestTemplate;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * A test that runs once for each configuration, in a job that it shares with the other scenarios.
 *
 * <p>The ranks of {@link Configuration#MIXED} are processes, and the others are members in this JVM.
 *
 * <p>A method whose first parameter is a {@link Rank} runs in the ranks, side by side. One that takes the {@link Job} runs
 * here. Either may also take the {@link Configuration}. A scenario closes what it opens and leaves the routes alone; after
 * a failure the next one gets a new job. {@code -Dyonder.test.configurations=TCP,MIXED} narrows a run.
 */
@Target(ElementType.METHOD)
@Retention(RetentionPolicy.RUNTIME)
@TestTemplate
@ExtendWith(ScenarioExtension.class)
public @interface Scenario {
    /** The size of the shared job's world. */
    int WORLD_SIZE = 5;

    /** How many ranks run the method. */
    int ranks() default 3;

    Configuration[] on() default {Configuration.SHM, Configuration.SHM_RING, Configuration.TCP, Configuration.MIXED};
}
