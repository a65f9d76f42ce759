package dev.yonder.internal;

import dev.yonder.storage.Events;
import dev.yonder.storage.Status;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** Collected events, in rows that are kept for the next use. */
public final class EventList implements Events {
    private final List<Row> rows = new ArrayList<>();
    private int size;

    private static final class Row {
        long cookie;
        long bytes;
        Status status = Status.COMPLETE;
        int errno;
        String reason = "";
    }

    public void clear() {
        size = 0;
    }

    public void add(long cookie, Status status, long bytes, int errno, String reason) {
        if (size == rows.size()) {
            rows.add(new Row());
        }
        Row row = rows.get(size++);
        row.cookie = cookie;
        row.status = status;
        row.errno = errno;
        row.reason = reason;
        row.bytes = bytes;
    }

    private Row row(int index) {
        return rows.get(Objects.checkIndex(index, size));
    }

    @Override
    public int size() {
        return size;
    }

    @Override
    public long cookie(int index) {
        return row(index).cookie;
    }

    @Override
    public Status status(int index) {
        return row(index).status;
    }

    @Override
    public long bytes(int index) {
        return row(index).bytes;
    }

    @Override
    public int errno(int index) {
        return row(index).errno;
    }

    @Override
    public String reason(int index) {
        return row(index).reason;
    }
}
