/** A mesh's table of members, and what is known of each. */
@NullMarked
package dev.yonder.core.member;

import org.jspecify.annotations.NullMarked;
