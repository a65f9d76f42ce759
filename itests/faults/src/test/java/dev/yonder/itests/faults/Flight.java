package dev.yonder.itests.faults;

import dev.yonder.harness.Rank;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;

/** A Flight Recorder recording of one kind of event, in a rank. */
final class Flight {
    private final Recording recording = new Recording();
    private final String event;

    Flight(String event) {
        this.event = event;
        recording.enable(event);
        recording.start();
    }

    /** Ends the recording, and returns each event's own fields as text. */
    List<String> land(Rank rank) throws IOException {
        Path file = Files.createTempFile(rank.directory(), "flight", ".jfr");
        try (recording) {
            recording.stop();
            recording.dump(file);
        }
        return RecordingFile.readAllEvents(file).stream()
                .filter(recorded -> recorded.getEventType().getName().equals(event))
                .map(RecordedEvent::toString)
                .toList();
    }
}
