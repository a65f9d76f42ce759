/**
 * Runs real processes through the checkout's {@code ./yonder}.
 *
 * <ul>
 *   <li>{@link dev.yonder.harness.Sandbox} runs any command line, and cleans up after it.
 *   <li>{@link dev.yonder.harness.Job} is a job whose ranks run the lambdas that a test sends them.
 *   <li>{@link dev.yonder.harness.Scenario} runs a test method in the ranks of a shared job, once for each configuration.
 * </ul>
 */
@NullMarked
package dev.yonder.harness;

import org.jspecify.annotations.NullMarked;
