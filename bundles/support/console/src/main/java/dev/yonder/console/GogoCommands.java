package dev.yonder.console;

import dev.yonder.control.management.Monitor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.felix.service.command.Descriptor;
import org.apache.felix.service.command.Parameter;
import org.osgi.framework.BundleContext;
import org.osgi.service.component.annotations.Activate;
import org.osgi.service.component.annotations.Component;
import org.osgi.service.component.annotations.Reference;

/** The actions of {@code ctl} as Gogo commands in the scope {@code yonder}. They print to the session's stream. */
@Component(
        service = GogoCommands.class,
        property = {
            "osgi.command.scope=yonder",
            "osgi.command.function=list",
            "osgi.command.function=routes",
            "osgi.command.function=peers",
            "osgi.command.function=waits",
            "osgi.command.function=rollback",
            "osgi.command.function=stop",
            "osgi.command.function=start",
            "osgi.command.function=update",
            "osgi.command.function=install",
            "osgi.command.function=uninstall"
        })
public final class GogoCommands {
    private final BundleContext context;
    private final Monitor monitor;
    private final Swapper swapper;

    @Activate
    public GogoCommands(BundleContext context, @Reference Monitor monitor, @Reference Swapper swapper) {
        this.context = context;
        this.monitor = monitor;
        this.swapper = swapper;
    }

    @Descriptor("list this rank's bundles")
    public void list() {
        print(Listings.bundles(context, monitor));
    }

    @Descriptor("show what each transport has carried to each peer")
    public void routes() {
        print(Listings.routes(monitor));
    }

    @Descriptor("show which threads wait, and for whom")
    public void waits() {
        print(Listings.waits(monitor));
    }

    @Descriptor("show each rank's state, its link and whether it votes")
    public void peers() {
        print(Listings.peers(monitor));
    }

    @Descriptor("move the traffic off a backend, and stop it")
    public void stop(
            @Descriptor("even if it holds device state, or its fallback does not work")
                    @Parameter(names = "--force", presentValue = "true", absentValue = "false")
                    boolean force,
            @Descriptor("a name or an id that list shows") String name)
            throws IOException {
        warn(swapper.stop(name, force));
    }

    @Descriptor("start a backend")
    public void start(@Descriptor("a name or an id that list shows") String name) throws IOException {
        swapper.start(name);
    }

    @Descriptor("replace a backend with its own code, in a new class loader")
    public void update(@Descriptor("a name or an id that list shows") String name) throws IOException {
        swapper.update(name, null, false);
    }

    @Descriptor("replace a backend; the old one serves until the new one does")
    public void update(
            @Descriptor("even if that cuts off a plugin's clients")
                    @Parameter(names = "--force", presentValue = "true", absentValue = "false")
                    boolean force,
            @Descriptor("a name or an id that list shows") String name,
            @Descriptor("a file that the rank can read") String jar)
            throws IOException {
        swapper.update(name, BackendJar.read(Path.of(jar)), force);
    }

    @Descriptor("go back to a backend's jar from before its last update")
    public void rollback(
            @Descriptor("even if that cuts off a plugin's clients")
                    @Parameter(names = "--force", presentValue = "true", absentValue = "false")
                    boolean force,
            @Descriptor("a name or an id that list shows") String name)
            throws IOException {
        swapper.rollBack(name, force);
    }

    @Descriptor("add a backend, and start it")
    public void install(@Descriptor("a file that the rank can read") String jar) throws IOException {
        swapper.install(BackendJar.read(Path.of(jar)));
    }

    @Descriptor("remove a backend")
    public void uninstall(
            @Descriptor("even if it holds device state, or its fallback does not work")
                    @Parameter(names = "--force", presentValue = "true", absentValue = "false")
                    boolean force,
            @Descriptor("a name or an id that list shows") String name)
            throws IOException {
        warn(swapper.uninstall(name, force));
    }

    private static void warn(List<String> warnings) {
        warnings.forEach(warning -> System.out.println("warning: " + warning));
    }

    private static void print(List<List<String>> table) {
        String format = IntStream.range(0, table.getFirst().size())
                .map(column -> table.stream()
                        .mapToInt(row -> row.get(column).length())
                        .max()
                        .orElseThrow())
                .mapToObj(width -> "%-" + width + "s")
                .collect(Collectors.joining("  "));
        table.forEach(row -> System.out.println(format.formatted(row.toArray()).stripTrailing()));
    }
}
