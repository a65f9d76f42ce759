package dev.yonder.benchmarks.compare;

import dev.yonder.benchmarks.Figures;
import dev.yonder.benchmarks.Ranks;
import dev.yonder.benchmarks.handles.ContactProgram;
import dev.yonder.benchmarks.handles.Pool;
import dev.yonder.launcher.job.Launch;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.DoubleStream;

/**
 * First contacts between the members of two processes. In each round every user contacts an owner that it has not met. The
 * members are fresh in the first round, and warm in the others.
 */
final class ContactRows {
    static final String CASE = "contact";

    private static final double MOST_MILLIS = 20;
    private static final int ROUNDS = 7;
    /** Each round needs one more member in each process. */
    private static final int MOST_ROUNDS = 31;

    private static final long MOST_REST_NANOS = 200_000_000;

    private final Route route;
    private final Ranks users;
    private final Ranks owners;
    private final List<String> handles = new ArrayList<>();

    private ContactRows(Route route, Ranks users, Ranks owners) {
        this.route = route;
        this.users = users;
        this.owners = owners;
    }

    static Table run(Choices choices) throws IOException, InterruptedException {
        Table table = new Table("contact", "A first contact: fromBytes and a get of 4 KiB");
        Pool pool = Pool.create();
        for (Route route : choices.transports()) {
            try (Ranks users = start("the users", pool, route);
                    Ranks owners = start("the owners", pool, route)) {
                new ContactRows(route, users, owners).addRow(table, Math.min(choices.rounds(ROUNDS), MOST_ROUNDS) + 1);
            }
        }
        return table;
    }

    private static Ranks start(String name, Pool pool, Route route) throws IOException, InterruptedException {
        Launch launch = Launch.of(ContactProgram.class)
                .transport(route.transport())
                .arguments(List.of(pool.folder().toString()));
        return Ranks.launch(name + " over " + route, launch, 1);
    }

    /** Member 0 of each process makes only the JVMs' first contact. */
    private void addRow(Table table, int members) throws IOException, InterruptedException {
        for (int member = 0; member <= members; member++) {
            users.ask("start");
            handles.add(owners.ask("start").getFirst());
        }
        double cold = contact(0, 0);
        DoubleStream.Builder fresh = DoubleStream.builder();
        DoubleStream.Builder warm = DoubleStream.builder();
        for (int round = 0; round < members; round++) {
            for (int user = 0; user < members; user++) {
                (round == 0 ? fresh : warm).add(contact(1 + user, 1 + (user + round) % members));
            }
        }
        double[] times = warm.build().sorted().toArray();
        double median = Figures.median(times);
        table.newRow()
                .put("route", "Route", route)
                .put("coldNs", "Cold JVMs", Cell.time(cold))
                .put("freshNs", "Fresh members", Cell.time(Figures.median(fresh.build())))
                .put("warmNs", "Warm members", Cell.time(median))
                .put("slowestWarmNs", "Slowest warm", Cell.time(times[times.length - 1]))
                .putTarget("Under, in ms", MOST_MILLIS, median < MOST_MILLIS * 1e6);
    }

    private double contact(int user, int owner) throws IOException, InterruptedException {
        users.awaitRest(MOST_REST_NANOS);
        owners.awaitRest(MOST_REST_NANOS);
        String[] answer =
                users.ask("contact", user, handles.get(owner)).getFirst().split(" ", -1);
        if (!answer[1].equals(route.transport())) {
            throw new IOException(users + " used " + answer[1] + " in place of " + route.transport());
        }
        return Double.parseDouble(answer[0]);
    }
}
