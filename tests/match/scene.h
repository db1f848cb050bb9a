/* Pictures with known geometry, and ways to judge what was found in them. */
#pragma once

#include "support/support.h"

/* Overlapping rectangles and discs: rich in features, and unlike that of any other seed. */
TestImage *scene_poster (gint width, gint height, guint32 seed);

/* A plain 320x240 frame with the poster at (x, y). */
TestImage *scene_showing (const TestImage *poster, gint x, gint y);

/* Returns the path, as test_write_file() does. */
const gchar *scene_write_png (const gchar *name, const TestImage *image);

#define SCENE_SHIFT(x, y) ((const gdouble[9]){ 1, 0, x, 0, 1, y, 0, 0, 1 })

void scene_map (const gdouble h[9], gdouble x, gdouble y, gdouble *to_x, gdouble *to_y);

/* The mean distance between the corners of a picture under two homographies. */
gdouble scene_corner_error (
    const gdouble found[9], const gdouble truth[9], gint width, gint height);

/* The same for a frame's result; infinite if it has no homography. */
gdouble scene_result_error (GstBuffer *output, guint index, const gdouble truth[9]);

guint scene_count_pairs (GstBuffer *output, guint index);

/* The parts of the test of cvclmatch. */
void add_motion_tests (void);
void add_reference_tests (void);
void add_repeat_tests (void);
void add_oxford_tests (void);
