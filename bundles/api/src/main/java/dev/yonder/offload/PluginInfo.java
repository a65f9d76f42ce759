package dev.yonder.offload;

/**
 * A plugin.
 *
 * @param name what clients ask for
 * @param version the version of its commands, which a client must match
 */
public record PluginInfo(String name, int version) {}
