/* Running cvcldetect in tests, and comparing what it finds. */
#pragma once

#include "support/support.h"

/* FALSE, with the test skipped, if the models are absent. */
gboolean have_models (void);

/* The last result on the frame. */
GstCvclObjects *detect_with (TestRig *rig, GstSample *frame);
GstCvclObjects *detect (const gchar *chain, GstSample *frame);

/* The frame after a chain of other elements. */
GstSample *pass_through (const gchar *chain, GstSample *frame);

guint count_of (GstCvclObjects *result);
const GstCvclObject *object_of (GstCvclObjects *result, guint index);
gdouble overlap_of (const GstCvclObject *a, const GstCvclObject *b);
