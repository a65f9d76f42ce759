/** Programs for {@code spark-submit}. */
@NullMarked
package dev.yonder.spark.examples;

import org.jspecify.annotations.NullMarked;
