package dev.yonder.core.member;

import dev.yonder.counters.Counters;
import java.util.List;
import java.util.stream.Stream;
import jdk.jfr.AnnotationElement;
import jdk.jfr.Category;
import jdk.jfr.Event;
import jdk.jfr.EventFactory;
import jdk.jfr.FlightRecorder;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.StackTrace;
import jdk.jfr.ValueDescriptor;

/** Flight Recorder events, which never block, and cost nothing until a recording has been started. */
public final class Events {
    private Events() {}

    public static void swap(int peer, String from, String to, String why) {
        if (FlightRecorder.isInitialized()) {
            commit(Types.SWAP, peer, from, to, why);
        }
    }

    /** Also writes the fault to the error log. */
    public static void fault(Counters counters, int peer, String kind, String text) {
        counters.logFault(kind, text);
        if (FlightRecorder.isInitialized()) {
            commit(Types.FAULT, peer, kind, text);
        }
    }

    private static void commit(EventFactory type, int peer, String... texts) {
        Event event = type.newEvent();
        event.set(0, peer);
        for (int i = 0; i < texts.length; i++) {
            event.set(1 + i, texts[i]);
        }
        event.commit();
    }

    /** Made by factory: the recorder rewrites an event class to use packages that a bundle's class loader cannot see. */
    private static final class Types {
        static final EventFactory SWAP = define("dev.yonder.Swap", "Route Swap", "from", "to", "why");
        static final EventFactory FAULT = define("dev.yonder.Fault", "Fault", "kind", "text");

        private static EventFactory define(String name, String label, String... texts) {
            return EventFactory.create(
                    List.of(
                            new AnnotationElement(Name.class, name),
                            new AnnotationElement(Label.class, label),
                            new AnnotationElement(Category.class, new String[] {"Yonder"}),
                            new AnnotationElement(StackTrace.class, false)),
                    Stream.concat(
                                    Stream.of(new ValueDescriptor(int.class, "peer")),
                                    Stream.of(texts).map(text -> new ValueDescriptor(String.class, text)))
                            .toList());
        }
    }
}
