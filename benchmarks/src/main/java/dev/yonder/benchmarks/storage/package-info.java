/** {@code yonder bench storage}. */
@NullMarked
package dev.yonder.benchmarks.storage;

import org.jspecify.annotations.NullMarked;
