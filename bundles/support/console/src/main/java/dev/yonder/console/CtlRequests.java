package dev.yonder.console;

import dev.yonder.control.ControlChannel;
import dev.yonder.control.management.ControlCommand;
import dev.yonder.control.management.CtlRequest;
import dev.yonder.control.management.Monitor;
import java.io.IOException;
import java.util.Base64;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.osgi.framework.BundleContext;
import org.osgi.service.component.annotations.Activate;
import org.osgi.service.component.annotations.Component;
import org.osgi.service.component.annotations.Reference;

/** Answers each {@link CtlRequest}. */
@Component(immediate = true, property = ControlCommand.NAME + "=" + CtlRequest.COMMAND)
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
    public void run(List<String> arguments, ControlChannel channel) throws IOException {
        List<String> answer = List.of();
        try {
            CtlRequest request = CtlRequest.decode(arguments);
            List<String> operands = request.operands();
            switch (request.action()) {
                case LIST -> answer = withoutHeadings(Listings.bundles(context, monitor));
                case ROUTES -> answer = withoutHeadings(Listings.routes(monitor));
                case PEERS -> answer = withoutHeadings(Listings.peers(monitor));
                case WAITS -> answer = withoutHeadings(Listings.waits(monitor));
                case SETTLE -> swapper.settle();
                case START -> swapper.start(operands.getFirst());
                case STOP -> answer = swapper.stop(operands.getFirst(), false);
                case FORCE_STOP -> answer = swapper.stop(operands.getFirst(), true);
                case UPDATE -> swapper.update(operands.getFirst(), jarOf(operands), false);
                case FORCE_UPDATE -> swapper.update(operands.getFirst(), jarOf(operands), true);
                case LAST_UPDATE ->
                    answer = swapper.lastUpdate(operands.getFirst())
                            .map(last -> List.of("" + last.timeMs(), last.digest()))
                            .orElse(List.of());
                case ROLLBACK -> swapper.rollBack(operands.getFirst(), false);
                case FORCE_ROLLBACK -> swapper.rollBack(operands.getFirst(), true);
                case INSTALL -> swapper.install(decode(operands.getFirst()));
                case UNINSTALL -> answer = swapper.uninstall(operands.getFirst(), false);
                case FORCE_UNINSTALL -> answer = swapper.uninstall(operands.getFirst(), true);
            }
        } catch (IOException e) {
            channel.refuse(String.valueOf(e.getMessage()));
            return;
        }
        channel.answer(answer);
    }

    private static @Nullable BackendJar jarOf(List<String> operands) throws IOException {
        return operands.size() == 1 ? null : decode(operands.getLast());
    }

    private static BackendJar decode(String jar) throws IOException {
        return BackendJar.of(Base64.getDecoder().decode(jar));
    }

    private static List<String> withoutHeadings(List<List<String>> table) {
        return CtlRequest.encodeTable(table.getFirst().size(), table.subList(1, table.size()));
    }
}
