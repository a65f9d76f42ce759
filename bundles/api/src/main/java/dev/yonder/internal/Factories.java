package dev.yonder.internal;

import dev.yonder.Communicator;
import dev.yonder.ErrorCode;
import dev.yonder.Yonder;
import dev.yonder.YonderException;
import java.util.Objects;
import org.osgi.annotation.versioning.ProviderType;

/** Finds the service behind a static factory through its argument, so that this bundle needs no static state. */
@ProviderType
public interface Factories {
    /** Yonder's communicators implement this interface; any other is refused. */
    static Factories of(Communicator communicator) {
        if (Objects.requireNonNull(communicator, "communicator") instanceof Factories factories) {
            return factories;
        }
        throw new YonderException(ErrorCode.INVALID_ARGUMENT, communicator + " is not one of Yonder's communicators");
    }

    static Factories of(Yonder yonder) {
        return of(Objects.requireNonNull(yonder, "yonder").world());
    }

    /** Returns the service of this type, or throws {@code NO_BACKEND} if none comes within {@code core.grace}. */
    <T> T factory(Class<T> type);
}
