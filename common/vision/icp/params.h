/* The settings of camera tracking, as cvclicp's properties give them. */
#pragma once

#include <glib.h>

#include "kernels/icp/types.h"

typedef enum {
  CVCL_ICP_METHOD_DENSE,
  CVCL_ICP_METHOD_LANDMARKS,
} CvclIcpMethod;

typedef enum {
  CVCL_ICP_SOLVER_POWER,
  CVCL_ICP_SOLVER_SVD,
} CvclIcpSolver;

#define CVCL_ICP_MAX_ITERATIONS 1000
#define CVCL_ICP_MIN_LANDMARKS 16
#define CVCL_ICP_MAX_ALPHA 1e6
#define CVCL_ICP_DEFAULT_LANDMARKS 16384
#define CVCL_ICP_DEFAULT_REPRESENTATIVES 256
#define CVCL_ICP_DEFAULT_ALPHA 100
#define CVCL_ICP_DEFAULT_ANGLE_THRESHOLD 0.001
#define CVCL_ICP_DEFAULT_TRANSLATION_THRESHOLD 0.00001

typedef struct {
  gdouble fx, fy, cx, cy; /* 0 if unset */
  const gchar *distortion; /* nullable */
  gdouble depth_scale, min_depth, max_depth;
  CvclIcpMethod method;
  gboolean keyframes;
  guint max_iterations; /* 0 for the method's own */
  gdouble angle_threshold, translation_threshold; /* degrees, metres */

  /* Landmarks only. */
  guint landmarks, representatives;
  gdouble alpha;
  gboolean weighted;
  CvclIcpSolver solver;
  gboolean estimate_scale;
} CvclIcpParams;
