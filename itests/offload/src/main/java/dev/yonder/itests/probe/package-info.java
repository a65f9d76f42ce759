/** The plugin that the tests pack into jars, with different headers. */
@NullMarked
package dev.yonder.itests.probe;

import org.jspecify.annotations.NullMarked;
