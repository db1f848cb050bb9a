/* Registration of two frames, or two point clouds, by their landmarks. Belongs to one thread at a
 * time. */
#pragma once

#include "vision/icp/registration.h"

typedef struct CvclLandmarks CvclLandmarks;

/* The batch must outlive it. */
CvclLandmarks *cvcl_landmarks_new (CvclBatch *batch);
void cvcl_landmarks_free (CvclLandmarks *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (CvclLandmarks, cvcl_landmarks_free)

/* Queue the making of a view: of a frame, or of CVCL_LANDMARKS given ones, which must live until
 * the flush. Errors go to the batch. */
void cvcl_landmarks_load (CvclLandmarks *self, const CvclIcpInput *input, CvclIcpView *view);
void cvcl_landmarks_load_cloud (
    CvclLandmarks *self, const CvclLandmark *landmarks, gboolean has_color, CvclIcpView *view);

/* For clouds, `inlier_distance` says how near its match an inlier is. For frames it is 0, and the
 * distance follows the depth. Flushes the batch. */
gboolean cvcl_landmarks_register (CvclLandmarks *self, const CvclIcpView *fixed,
    const CvclIcpView *moving, const CvclIcpParams *params, gdouble inlier_distance,
    CvclIcpResult *result, GError **error);
