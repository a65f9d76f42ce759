package dev.yonder.core.backend;

import dev.yonder.control.management.CtlRequest;
import org.osgi.framework.Bundle;
import org.osgi.framework.Version;

/**
 * The bundle that has registered a backend.
 *
 * @param byOperator whether the console has installed it, which may put an older version in place of a newer
 */
public record BackendOrigin(long bundleId, String symbolicName, Version version, boolean byOperator) {
    public static BackendOrigin of(Bundle bundle) {
        return new BackendOrigin(
                bundle.getBundleId(),
                String.valueOf(bundle.getSymbolicName()),
                bundle.getVersion(),
                bundle.getLocation().startsWith(CtlRequest.LOCATION_PREFIX));
    }

    /** Says whether the other stays in use when this one arrives after it. */
    boolean yieldsTo(BackendOrigin other) {
        return !byOperator && symbolicName.equals(other.symbolicName) && version.compareTo(other.version) < 0;
    }

    @Override
    public String toString() {
        return "bundle " + bundleId + ", version " + version;
    }
}
