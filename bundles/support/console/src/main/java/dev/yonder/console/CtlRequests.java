package dev.yonder.console;

import dev.yonder.control.ControlChannel;
import dev.yonder.control.management.ControlCommand;
import dev.yonder.control.management.Monitor;
import java.io.IOException;
import java.util.Base64;
import java.util.List;
import java.util.stream.Stream;
import org.osgi.framework.BundleContext;
import org.osgi.service.component.annotations.Activate;
import org.osgi.service.component.annotations.Component;
import org.osgi.service.component.annotations.Reference;

/**
 * Answers {@code ctl ACTION OPERAND...}. A jar travels in Base64, and a table as the number of its columns and then its
 * cells row by row.
 */
@Component(immediate = true)
public final class CtlRequests implements ControlCommand {
    private final BundleContext context;
    private final Monitor monitor;
    private final Swapper swapper;

    @Activate
    public CtlRequests(BundleContext context, @Reference Monitor monitor, @Reference Swapper swapper) {
        this.context = context;
        this.monitor = monitor;
        this.swapper = swapper;
    }

    @Override
    public String name() {
        return "ctl";
    }

    @Override
    public void run(List<String> arguments, ControlChannel channel) throws IOException {
        String action = arguments.isEmpty() ? "" : arguments.getFirst() + "/" + (arguments.size() - 1);
        List<String> answer = List.of();
        try {
            switch (action) {
                case "list/0" -> answer = flatten(Reports.bundles(context));
                case "routes/0" -> answer = flatten(Reports.routes(monitor));
                case "settle/0" -> swapper.settle();
                case "stop/1" -> swapper.stop(arguments.get(1), false);
                case "force-stop/1" -> swapper.stop(arguments.get(1), true);
                case "start/1" -> swapper.start(arguments.get(1));
                case "update/1" -> swapper.update(arguments.get(1));
                case "update/2" -> swapper.update(arguments.get(1), decode(arguments.get(2)));
                case "install/1" -> swapper.install(decode(arguments.get(1)));
                case "uninstall/1" -> swapper.uninstall(arguments.get(1), false);
                case "force-uninstall/1" -> swapper.uninstall(arguments.get(1), true);
                default -> throw new IOException("this rank knows no action " + action);
            }
        } catch (IOException e) {
            channel.refuse(String.valueOf(e.getMessage()));
            return;
        }
        channel.answer(answer);
    }

    private static BackendJar decode(String jar) throws IOException {
        return BackendJar.of(Base64.getDecoder().decode(jar));
    }

    private static List<String> flatten(List<List<String>> table) {
        return Stream.concat(
                        Stream.of("" + table.getFirst().size()),
                        table.stream().skip(1).flatMap(List::stream))
                .toList();
    }
}
