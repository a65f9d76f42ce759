package dev.yonder.launcher.jvm;

import dev.yonder.launcher.embed.Scratch;
import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** The main class of every launched rank: ties the process to its launcher, then starts the program as java would. */
public final class RankMain {
    /** Names the launcher's scratch folder for the job. If it is set, the rank ends when its standard input does. */
    public static final String JOB_FOLDER_PROPERTY = "dev.yonder.jobFolder";

    /** With a rank's number after it, names a file of that folder that exists until the rank's JVM has started. */
    public static final String STARTING_FILE = "starting-";

    private RankMain() {}

    /** Takes the program's main class, and then its arguments. */
    public static void main(String[] arguments) throws Throwable {
        try {
            Scratch.deleteOwnAtExit();
            LauncherWatch.startIfLaunched();
        } catch (IllegalStateException _) {
            // The rank was terminated while it started, and the JVM takes no more exit hooks.
            return;
        }
        Class<?> type = Class.forName(arguments[0], false, ClassLoader.getSystemClassLoader());
        Method main = findMain(type, String[].class)
                .or(() -> findMain(type))
                .orElseThrow(() -> new NoSuchMethodException(type.getName() + " has no main method"));
        main.setAccessible(true);
        Object[] parameters = main.getParameterCount() == 0
                ? new Object[0]
                : new Object[] {Arrays.copyOfRange(arguments, 1, arguments.length)};
        try {
            main.invoke(Modifier.isStatic(main.getModifiers()) ? null : newInstance(type), parameters);
        } catch (InvocationTargetException e) {
            throw Objects.requireNonNullElse(e.getCause(), e);
        }
    }

    private static Optional<Method> findMain(Class<?> type, Class<?>... parameters) {
        return Stream.<Class<?>>iterate(type, Objects::nonNull, Class::getSuperclass)
                .flatMap(owner -> Stream.of(owner.getDeclaredMethods()))
                .filter(method -> method.getName().equals("main")
                        && !Modifier.isPrivate(method.getModifiers())
                        && Arrays.equals(method.getParameterTypes(), parameters))
                .findFirst();
    }

    private static Object newInstance(Class<?> type) throws ReflectiveOperationException {
        Constructor<?> constructor = type.getDeclaredConstructor();
        constructor.setAccessible(true);
        return constructor.newInstance();
    }
}
