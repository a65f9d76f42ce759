package dev.yonder.offload;

/**
 * A running worker.
 *
 * @param id its id in its service
 * @param group the group that it was started in
 * @param pid its process on the service's machine
 */
public record WorkerInfo(long id, long group, long pid) {}
