/* The pose of a depth camera, frame after frame. Belongs to one thread at a time. */
#pragma once

#include "frame/frame.h"
#include "gstcvclpose.h"
#include "vision/icp/params.h"

typedef struct CvclOdometry CvclOdometry;

/* The batch must outlive it. */
CvclOdometry *cvcl_odometry_new (CvclBatch *batch);
void cvcl_odometry_free (CvclOdometry *self);

/* Makes the next frame the first camera. A change of frame size does so too. */
void cvcl_odometry_reset (CvclOdometry *self);

/* `depth` is GRAY16; `color` may be NULL. Both are open on the odometry's batch, and neither is
 * used after the return. `time` is the depth frame's, if it is known. */
GstCvclPose *cvcl_odometry_track (CvclOdometry *self, CvclFrame *depth, CvclFrame *color,
    GstClockTime time, const CvclIcpParams *params, GError **error);

/* fx, fy, cx and cy for a frame of this size. Where unset, they are those of a Kinect. */
void cvcl_odometry_get_intrinsics (
    const CvclIcpParams *params, gint width, gint height, gdouble intrinsics[4]);
