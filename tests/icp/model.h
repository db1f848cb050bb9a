/* The landmark method in plain C and double precision, as the reference on any device. test_icp.py
 * has the same in numpy. */
#pragma once

#include "icp/tracker.h"

typedef struct {
  gdouble alpha;
  gboolean weighted, estimate_scale;
  guint iterations;
} TestModel;

/* The pose of the second frame. Both are 640x480 GRAY16_LE and RGB, with the default intrinsics,
 * and have no holes. */
CvclMotion test_model_register (
    const TestModel *model, const TestRgbd *fixed, const TestRgbd *moving);

typedef struct {
  gdouble m[3], f[3], weight;
} TestPair;

/* The motion that best brings each m onto its f. */
CvclMotion test_model_fit (const TestPair *pairs, guint count, gboolean estimate_scale);
