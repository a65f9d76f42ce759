package dev.yonder.launcher.cli;

import dev.yonder.control.offload.ServiceClient;
import dev.yonder.launcher.service.CpuList;
import dev.yonder.settings.HostPort;
import java.io.IOException;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "list",
        description = "List a service's plugins and workers.",
        footer = "%nExample:%n  yonder service list --json")
final class ServiceList implements Callable<Integer> {
    @Mixin
    ServiceOptions service = new ServiceOptions();

    @Option(names = "--json", description = "Print JSON.")
    boolean json;

    @Override
    public Integer call() throws IOException {
        ServiceClient client = service.find();
        ServiceClient.Offer offer = client.offer();
        Listing plugins = new Listing("plugin", "version");
        offer.plugins().forEach(plugin -> plugins.add(plugin.name(), plugin.version()));
        Listing workers = new Listing("worker", "group", "pid", "cpus", "job");
        client.workers().forEach(row -> workers.add(row.id(), row.group(), row.pid(), row.cpus(), row.job()));
        String address = HostPort.format(client.address());
        if (json) {
            System.out.println(Listing.toJson(new TreeMap<>(Map.of(
                    "address", address,
                    "maxWorkers", offer.maxWorkers(),
                    "cpus", offer.cpus(),
                    "plugins", plugins.objects(),
                    "workers", workers.objects()))));
        } else {
            System.out.printf(
                    "%s, up to %d workers on CPUs %s%n%n%s%n%n%s%n",
                    address, offer.maxWorkers(), CpuList.format(offer.cpus()), plugins.toTable(), workers.toTable());
        }
        return ExitCode.OK;
    }
}
