/* The landmark method on two point clouds. Frames reach it through cvcl_landmarks_method. */
#pragma once

#include "vision/icp/registration.h"

typedef struct {
  CvclLandmark *fixed, *moving;
  guint count; /* of each, with the absent ones */
  gboolean has_color;
  gdouble inlier_distance;
} CvclClouds;

typedef struct {
  CvclMotion start;
  gdouble max_distance; /* pairs that are farther apart are rejected */
  gboolean to_planes;
} CvclCloudPass;

/* Flushes the batch. */
gboolean cvcl_landmarks_align_clouds (CvclBatch *batch, const CvclClouds *clouds,
    const CvclCloudPass *pass, const CvclIcpParams *params, CvclIcpResult *result, GError **error);
