package dev.yonder.storage;

/**
 * How one entry ended. From its event on, the entry's memory is the program's again.
 *
 * @param cookie the entry's
 * @param status neither {@code WAITING} nor {@code PENDING}
 * @param bytes how many were moved, counted from the entry's start, whatever the status
 * @param errno the Linux error number; 0 if it is complete
 * @param reason the cause in words; empty if it is complete
 */
public record Event(long cookie, Status status, long bytes, int errno, String reason) {}
