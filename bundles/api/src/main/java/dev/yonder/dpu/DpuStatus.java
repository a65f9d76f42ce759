package dev.yonder.dpu;

/**
 * The state of the launches of some DPUs.
 *
 * @param done none of them runs, or has a launch in its queue
 * @param fault the last launch that ended on one of them failed there
 */
public record DpuStatus(boolean done, boolean fault) {}
