/* What must hold for every cascade that loads, whatever its file says. */
#pragma once

#include <glib.h>

/* Small cascades: Haar with a tilted feature and a tree, LBP, and the old format. In each, features
 * touch all four sides of the window. Ends with NULL. */
extern const gchar *const safety_examples[];

/* Returns whether the text loads. If so, asserts that every offset stays inside the window, that
 * every walk goes forward within its stage, and that the generated source has only our own words.
 */
gboolean safety_check (const gchar *text, gsize size);
