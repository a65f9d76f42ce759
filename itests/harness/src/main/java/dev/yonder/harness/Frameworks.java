package dev.yonder.harness;

import dev.yonder.Yonder;
import org.osgi.framework.BundleContext;
import org.osgi.framework.Constants;
import org.osgi.framework.FrameworkUtil;

/** Reaches the OSGi framework of a member in this JVM. */
final class Frameworks {
    private Frameworks() {}

    /** Takes another lease on the member, as a bundle would. {@code Yonder.join()} reaches only the process's own member. */
    static Yonder newLease(Yonder member) {
        BundleContext system = FrameworkUtil.getBundle(member.world().getClass())
                .getBundleContext()
                .getBundle(Constants.SYSTEM_BUNDLE_ID)
                .getBundleContext();
        return system.getServiceObjects(system.getServiceReference(Yonder.class))
                .getService();
    }
}
