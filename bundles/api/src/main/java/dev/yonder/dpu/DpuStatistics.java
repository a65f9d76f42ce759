package dev.yonder.dpu;

/**
 * What one launch of an executable took on a DPU of the software device.
 *
 * @param instructions how many its tasklets executed
 * @param estimatedCycles how many clock cycles a real DPU might take, by a simple model of its pipeline and its DMA engine
 */
public record DpuStatistics(long instructions, long estimatedCycles) {}
