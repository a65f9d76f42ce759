package dev.yonder.dpu;

/**
 * How the launches of some DPUs stand.
 *
 * @param done none of them runs, or has a launch in its queue
 * @param fault the last launch that ended on one of them failed there
 */
public record DpuStatus(boolean done, boolean fault) {}
