package org.example.greeter;

import dev.yonder.ReduceOp;
import dev.yonder.Yonder;
import org.osgi.framework.BundleActivator;
import org.osgi.framework.BundleContext;
import org.osgi.framework.InvalidSyntaxException;

/** A program that is a bundle. */
public final class Greeter implements BundleActivator {
    @Override
    public void start(BundleContext context) throws InvalidSyntaxException {
        String[] arguments = (String[]) context.getServiceReferences(Object.class, "(launcher.arguments=*)")
                .iterator()
                .next()
                .getProperty("launcher.arguments");
        try (Yonder yonder = context.getService(context.getServiceReference(Yonder.class))) {
            System.out.println(arguments[0] + " " + yonder.world().allreduce(1, ReduceOp.SUM));
        }
    }

    @Override
    public void stop(BundleContext context) {}
}
