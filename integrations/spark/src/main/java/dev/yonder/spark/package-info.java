/** Yonder on Apache Spark 4.3: {@link dev.yonder.spark.YonderSpark} runs a job as a stage, and two more classes read shuffles. */
@NullMarked
package dev.yonder.spark;

import org.jspecify.annotations.NullMarked;
