package dev.yonder.harness;

import java.lang.reflect.Method;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.extension.Extension;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;
import org.junit.jupiter.api.extension.TestTemplateInvocationContext;
import org.junit.jupiter.api.extension.TestTemplateInvocationContextProvider;

/** Makes one JUnit test of each {@link Scenario} and configuration. */
final class ScenarioExtension implements TestTemplateInvocationContextProvider {
    private static final ExtensionContext.Namespace JOBS = ExtensionContext.Namespace.create(SharedJob.class);

    @Override
    public boolean supportsTestTemplate(ExtensionContext context) {
        return true;
    }

    @Override
    public boolean mayReturnZeroTestTemplateInvocationContexts(ExtensionContext context) {
        return !chosen().isEmpty();
    }

    @Override
    public Stream<TestTemplateInvocationContext> provideTestTemplateInvocationContexts(ExtensionContext context) {
        Scenario scenario =
                Objects.requireNonNull(context.getRequiredTestMethod().getAnnotation(Scenario.class));
        List<Configuration> chosen = chosen();
        ExtensionContext.Store jobs = context.getRoot().getStore(JOBS);
        return Stream.of(scenario.on())
                .filter(configuration -> chosen.isEmpty() || chosen.contains(configuration))
                .map(configuration -> new Run(
                        scenario,
                        configuration,
                        jobs.getOrComputeIfAbsent(configuration, SharedJob::new, SharedJob.class)));
    }

    private static List<Configuration> chosen() {
        return Stream.of(System.getProperty("yonder.test.configurations", "").split(",", -1))
                .filter(name -> !name.isBlank())
                .map(name -> Configuration.valueOf(name.strip().toUpperCase(Locale.ROOT)))
                .toList();
    }

    private record Run(Scenario scenario, Configuration configuration, SharedJob job)
            implements TestTemplateInvocationContext, ParameterResolver, InvocationInterceptor {
        @Override
        public String getDisplayName(int invocationIndex) {
            return configuration.name();
        }

        @Override
        public List<Extension> getAdditionalExtensions() {
            return List.of(this);
        }

        @Override
        public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
            return List.of(Rank.class, Job.class, Configuration.class)
                    .contains(parameter.getParameter().getType());
        }

        @Override
        public @Nullable Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
            Class<?> type = parameter.getParameter().getType();
            if (type == Job.class) {
                return job.get();
            }
            return type == Configuration.class ? configuration : null;
        }

        @Override
        public void interceptTestTemplateMethod(
                Invocation<Void> invocation, ReflectiveInvocationContext<Method> call, ExtensionContext context)
                throws Throwable {
            try {
                if (call.getExecutable().getParameterTypes()[0] == Rank.class) {
                    invocation.skip();
                    job.runInRanks(call.getExecutable(), scenario.ranks());
                } else {
                    invocation.proceed();
                }
            } catch (RuntimeException | AssertionError e) {
                try (AutoCloseable _ = job::discard) {
                    throw new AssertionError(
                            "on " + configuration + ": " + e.getMessage(),
                            e.getClass() == AssertionError.class ? null : e);
                }
            }
        }
    }
}
