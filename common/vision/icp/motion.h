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

/* The motion m for which `to` is m, then `from`. */
CvclMotion cvcl_motion_between (CvclMotion from, CvclMotion to);

/* The angle and the translation times `factor`, without the scale. */
CvclMotion cvcl_motion_stretch (CvclMotion self, gdouble factor);

/* In radians. */
gdouble cvcl_motion_get_angle (const CvclMotion *self);

/* From a row-major 4x4 matrix. FALSE unless that is a similarity, to a thousandth. */
gboolean cvcl_motion_from_matrix (CvclMotion *self, const gdouble matrix[16]);
