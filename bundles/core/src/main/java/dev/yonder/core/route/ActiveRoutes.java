package dev.yonder.core.route;

import dev.yonder.core.progress.ProgressEngine;
import java.util.ArrayList;
import java.util.List;

/**
 * The routes that a progress cycle visits. A rank's route is always among them until it closes. An outsider's is <i>parked</i> once it
 * has been idle for a while, and returns with its next operation, frame or event. The caller holds the progress lock.
 */
final class ActiveRoutes {
    /** The visits that idle routes get after an operation, shared among all that are active. */
    private static final int IDLE_VISITS = 4096;

    private final ProgressEngine engine;
    private final List<Place> active = new ArrayList<>();

    /** One route's place. Running it makes the route active. */
    final class Place implements Runnable {
        private final PeerRoute route;
        private boolean isActive;
        private long activity;
        private int visitsLeft;

        private Place(PeerRoute route) {
            this.route = route;
        }

        @Override
        public void run() {
            if (!isActive) {
                active.add(this);
                isActive = true;
            }
        }

        private boolean tryPark() {
            long now = route.activity();
            if (now != activity) {
                activity = now;
                visitsLeft = IDLE_VISITS;
                engine.noteRequest();
            }
            visitsLeft = Math.max(visitsLeft - active.size(), 0);
            isActive = !((visitsLeft == 0 || route.session() == null) && route.park());
            return !isActive;
        }
    }

    ActiveRoutes(ProgressEngine engine) {
        this.engine = engine;
    }

    Place placeFor(PeerRoute route) {
        return new Place(route);
    }

    /** Returns them. A parked route has no operation. */
    List<PeerRoute> list() {
        return active.stream().map(place -> place.route).toList();
    }

    int work() {
        int work = 0;
        for (int i = 0; i < active.size(); i++) {
            Place place = active.get(i);
            try {
                int done = place.route.work();
                work += done;
                if (done == 0 && place.route.mayPark && place.tryPark()) {
                    active.set(i--, active.getLast());
                    active.removeLast();
                }
            } catch (RuntimeException | Error e) {
                // A route that throws in every cycle must not starve those after it.
                engine.report(e);
            }
        }
        return work;
    }

    boolean isBusy() {
        for (int i = 0; i < active.size(); i++) {
            if (active.get(i).route.isBusy()) {
                return true;
            }
        }
        return false;
    }
}
