/**
 * The commands of the shipped plugins; numbers in them are big-endian. It is not exported: a plugin's bundle holds its own copy
 * of what it uses.
 */
@NullMarked
package dev.yonder.offload.internal;

import org.jspecify.annotations.NullMarked;
