/* Getting and checking the results of cvclsift. */
#pragma once

#include "support/support.h"

typedef struct {
  GstCvclFeatures *features;
  const GstCvclPoint *points;
  guint count, length;
  GBytes *bytes;
  const guint8 *descriptors;
} Result;

/* Takes `features`. */
Result *result_new (GstCvclFeatures *features);
void result_free (Result *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Result, result_free)

/* What a rig, or a new cvclsift with these properties, finds. Asserts what holds for any picture:
 * the points are distinct, inside it and strongest first, and the descriptors are normalised. */
Result *result_of_rig (TestRig *rig, const TestImage *image);
Result *result_of (const gchar *properties, const TestImage *image);

/* `part` is byte for byte the first `count` points of `whole`, and no more. */
void assert_prefix (const Result *part, const Result *whole, guint count);
void assert_same (const Result *a, const Result *b);
