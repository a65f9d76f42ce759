/**
 * Joining a job, its ranks and collectives, and the types that every model shares. These rules hold in this package and those
 * below it, unless a type says otherwise.
 *
 * <ul>
 *   <li><b>Threads.</b> Any thread may make any call, virtual threads included.
 *   <li><b>Waiting.</b> A method that returns a {@link dev.yonder.Request} starts its work, and ends in {@code Async} or is called
 *       {@code submit}. Its buffers are Yonder's until the request ends, and what it wrote is then visible to the thread that
 *       waited.
 *   <li><b>Closing.</b> A second {@code close()} does nothing, and a later operation throws {@code CLOSED}. A lease closes what
 *       the program has left open.
 *   <li><b>Failing.</b> Every failure is a {@link dev.yonder.YonderException}. Misuse throws at the call; a later failure goes to
 *       the request, or else to every flush and close that covers it. A null that is not allowed, or a bad index into a list, throws as in
 *       the JDK.
 * </ul>
 */
@Export
@Version("1.1.0")
@NullMarked
package dev.yonder;

import org.jspecify.annotations.NullMarked;
import org.osgi.annotation.bundle.Export;
import org.osgi.annotation.versioning.Version;
