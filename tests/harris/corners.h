/* What the tests of cvclharris share. */
#pragma once

#include "support/support.h"

/* The first features on the buffer, as an array of GstCvclPoint. */
GArray *corners_of (GstBuffer *buffer);
GArray *corners_push (TestRig *rig, const TestImage *image);
/* From a fresh cvclharris with these properties. */
GArray *corners_find (const TestImage *image, const gchar *format, ...) G_GNUC_PRINTF (2, 3);

#define CORNER(corners, index) g_array_index (corners, GstCvclPoint, index)

void corners_assert_equal (const GArray *a, const GArray *b);
/* From (x, y) to the nearest corner, whose index goes to *index (nullable). */
gdouble corners_distance (const GArray *corners, gdouble x, gdouble y, guint *index);

TestImage *corners_checkerboard (gint width, gint height, gint cell);

void add_response_tests (void);
void add_measurement_tests (void);
void add_stream_tests (void);
void add_chain_tests (void);
