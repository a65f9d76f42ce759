package dev.yonder.core.member;

import jdk.jfr.FlightRecorder;

/** Flight Recorder events. They cost nothing until a recording has been started. */
public final class Events {
    private Events() {}

    /** Logs on another thread, since a full pipe must not stop progress. */
    public static void log(Runnable statement) {
        Thread.ofPlatform().daemon().name("yonder-log").start(statement);
    }

    public static void swap(int peer, String from, String to, String why) {
        if (FlightRecorder.isInitialized()) {
            new SwapEvent(peer, from, to, why).commit();
        }
    }

    public static void fault(int peer, String kind, String text) {
        if (FlightRecorder.isInitialized()) {
            new FaultEvent(peer, kind, text).commit();
        }
    }

    @jdk.jfr.Name("dev.yonder.Swap")
    @jdk.jfr.Label("Route Swap")
    @jdk.jfr.Category("Yonder")
    @jdk.jfr.StackTrace(false)
    static final class SwapEvent extends jdk.jfr.Event {
        int peer;
        String from;
        String to;
        String why;

        SwapEvent(int peer, String from, String to, String why) {
            this.peer = peer;
            this.from = from;
            this.to = to;
            this.why = why;
        }
    }

    @jdk.jfr.Name("dev.yonder.Fault")
    @jdk.jfr.Label("Fault")
    @jdk.jfr.Category("Yonder")
    @jdk.jfr.StackTrace(false)
    static final class FaultEvent extends jdk.jfr.Event {
        int peer;
        String kind;
        String text;

        FaultEvent(int peer, String kind, String text) {
            this.peer = peer;
            this.kind = kind;
            this.text = text;
        }
    }
}
