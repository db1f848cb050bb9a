/* The camera's path, drawn as a map seen from above. */
#pragma once

#include "draw/draw.h"
#include "gstcvclpose.h"

#define CVCL_PATH_POINTS 1024

/* All zeros is an empty path. A long one is thinned evenly, so its size is fixed. */
typedef struct {
  struct {
    gdouble x, z;
  } points[CVCL_PATH_POINTS];
  guint n_points;
  guint thinnings; /* one pose in 2^thinnings is kept */
  guint64 n_poses;
} CvclPath;

void cvcl_path_extend (CvclPath *self, GstCvclPose *pose);

/* The map in the lower left corner, with the camera at `pose` and its status. */
void cvcl_draw_path (const CvclPainter *painter, const CvclPath *path, GstCvclPose *pose);
