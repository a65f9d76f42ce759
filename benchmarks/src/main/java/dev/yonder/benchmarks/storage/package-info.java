/** {@code yonder bench storage}. */
@NullMarked
package dev.yonder.launcher.bench.storage;

import org.jspecify.annotations.NullMarked;
