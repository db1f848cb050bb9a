/* Similarity transforms in double precision. */
#pragma once

#include <glib.h>

/* p -> scale * rotation (p) + translation, with the unit quaternion as x, y, z, w. */
typedef struct {
  gdouble rotation[4], translation[3], scale;
} CvclMotion;

#define CVCL_MOTION_NONE ((CvclMotion){ { 0, 0, 0, 1 }, { 0, 0, 0 }, 1 })

/* `to` may be `point`. */
void cvcl_motion_apply (const CvclMotion *self, const gdouble point[3], gdouble to[3]);

/* `first`, then `second`. The quaternion is normalised, with w at least 0. */
CvclMotion cvcl_motion_compose (CvclMotion second, CvclMotion first);
