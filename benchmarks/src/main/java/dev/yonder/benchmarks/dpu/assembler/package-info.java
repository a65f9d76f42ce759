/** Makes small DPU executables from assembly text, for the benchmark and the tests, since no DPU compiler can be had. */
@NullMarked
package dev.yonder.benchmarks.dpu.assembler;

import org.jspecify.annotations.NullMarked;
