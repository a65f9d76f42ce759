package dev.yonder.core.runtime;

import dev.yonder.core.Progress;
import dev.yonder.core.progress.Waits;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleException;
import org.osgi.framework.BundleReference;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Lets a container's bundles stop without their peers' help. A bundle stops by ending its threads, and one of those may be waiting for
 * another rank's program. So a thread that has the code of a stopping bundle on its stack gives up such a wait after
 * {@code core.stopGrace}, and later ones at once. Thread-safe.
 */
final class StoppingBundles implements Progress.Task, Waits.StopRule {
    private static final Logger LOG = LoggerFactory.getLogger(StoppingBundles.class);
    private static final StackWalker STACK = StackWalker.getInstance(
            Set.of(StackWalker.Option.RETAIN_CLASS_REFERENCE, StackWalker.Option.SHOW_HIDDEN_FRAMES));

    private final Rank rank;

    /** The bundle of each open lease, and of each that a bundle has closed in the stop that is under way. */
    private final Map<MemberLease, User> users = new ConcurrentHashMap<>();

    private volatile boolean watching;
    private volatile boolean withdrawing;

    private record User(Bundle bundle, AtomicBoolean hasGivenUp, AtomicBoolean hasClosed) {}

    StoppingBundles(Rank rank) {
        this.rank = rank;
    }

    /** Starts to apply the rule, which only a container's rank does. */
    void watch() {
        watching = true;
        rank.engine.add(this);
    }

    void add(MemberLease lease, Bundle bundle) {
        users.put(lease, new User(bundle, new AtomicBoolean(), new AtomicBoolean()));
    }

    void remove(MemberLease lease) {
        Optional.ofNullable(users.get(lease)).ifPresent(user -> user.hasClosed.set(true));
        dropClosed();
    }

    private void dropClosed() {
        users.values().removeIf(user -> user.hasClosed.get() && !(watching && isStopping(user)));
    }

    /** From now on every bundle counts as stopping, since its components are about to lose the service. */
    void beginWithdrawal() {
        withdrawing = true;
    }

    private boolean isStopping(User user) {
        return withdrawing || user.bundle.getState() == Bundle.STOPPING;
    }

    /** Returns what other ranks are told if the lease's bundle is stopping. */
    Optional<String> describeStop(MemberLease lease) {
        return Optional.ofNullable(users.get(lease)).filter(this::isStopping).map(this::describe);
    }

    private String describe(User user) {
        return "the bundle " + user.bundle.getSymbolicName() + " of " + rank.name() + " has stopped";
    }

    @Override
    public void tick(long elapsedNs) {
        boolean any = false;
        for (User user : users.values()) {
            any |= isStopping(user);
        }
        dropClosed();
        rank.engine.waits.setStopRule(any ? this : null);
    }

    @Override
    public @Nullable String reasonToGiveUp(long waitedNs) {
        for (User user : users.values()) {
            boolean isDue = user.hasGivenUp.get()
                    || waitedNs >= rank.settings.stopGrace().toNanos();
            if (isDue && isStopping(user) && isOnStack(user.bundle)) {
                if (!user.hasGivenUp.getAndSet(true)) {
                    LOG.info(
                            "the bundle {} of {} stops without waiting for the other ranks",
                            user.bundle.getSymbolicName(),
                            rank.name());
                }
                return describe(user);
            }
        }
        return null;
    }

    private static boolean isOnStack(Bundle bundle) {
        return STACK.walk(frames ->
                frames.anyMatch(frame -> frame.getDeclaringClass().getClassLoader() instanceof BundleReference loader
                        && bundle.equals(loader.getBundle())));
    }

    /** Stops the bundles that have a lease, newest first, and leaves their start settings alone. */
    void stopAll() {
        List<Bundle> bundles =
                users.values().stream().map(User::bundle).distinct().sorted().toList();
        for (Bundle bundle : bundles.reversed()) {
            try {
                if (bundle.getBundleId() != 0 && bundle.getState() == Bundle.ACTIVE) {
                    bundle.stop(Bundle.STOP_TRANSIENT);
                }
            } catch (BundleException | IllegalStateException e) {
                LOG.warn("the bundle {} did not stop well: {}", bundle.getSymbolicName(), e.toString());
            }
        }
    }
}
