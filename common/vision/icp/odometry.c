/* Each frame is registered against the last one that was tracked, and the motions are chained.
 *
 * A lost frame leaves the pose alone but is kept as a fallback. If the next frame does not fit the
 * last tracked one either, it is tried against the fallback. So tracking resumes both after a
 * glitch and after a cut to another scene. */
#include "vision/icp/odometry.h"

#include <math.h>

#include "vision/icp/dense.h"
#include "vision/icp/landmarks.h"

#define KINECT_FOCAL_LENGTH (525.0 / 640)
/* A chain of estimated scales that leaves this range has run away. */
#define MAX_SCALE 1e6

typedef struct {
  CvclIcpView view;
  gboolean usable;
} Slot;

struct CvclOdometry {
  CvclBatch *batch;
  CvclDense *dense;
  CvclLandmarks *landmarks;

  /* What the slots were made with. */
  CvclIcpMethod method;
  gint width, height;

  Slot current, tracked, fallback;
  CvclMotion pose; /* of the tracked frame, and of the fallback */
};

CvclOdometry *
cvcl_odometry_new (CvclBatch *batch)
{
  CvclOdometry *self = g_new0 (CvclOdometry, 1);

  self->batch = batch;
  self->dense = cvcl_dense_new (batch);
  self->landmarks = cvcl_landmarks_new (batch);
  cvcl_odometry_reset (self);
  return self;
}

void
cvcl_odometry_free (CvclOdometry *self)
{
  cvcl_icp_view_clear (&self->current.view);
  cvcl_icp_view_clear (&self->tracked.view);
  cvcl_icp_view_clear (&self->fallback.view);
  cvcl_dense_free (self->dense);
  cvcl_landmarks_free (self->landmarks);
  g_free (self);
}

void
cvcl_odometry_reset (CvclOdometry *self)
{
  self->tracked.usable = self->fallback.usable = FALSE;
  self->pose = CVCL_MOTION_NONE;
}

void
cvcl_odometry_get_intrinsics (
    const CvclIcpParams *params, gint width, gint height, gdouble intrinsics[4])
{
  gdouble either = params->fx > 0 ? params->fx : params->fy;

  intrinsics[0] = either > 0 ? either : KINECT_FOCAL_LENGTH * width;
  intrinsics[1] = params->fy > 0 ? params->fy : intrinsics[0];
  intrinsics[2] = params->cx != 0 ? params->cx : (width - 1) / 2.0;
  intrinsics[3] = params->cy != 0 ? params->cy : (height - 1) / 2.0;
}

static gboolean
check_input (CvclFrame *depth, CvclFrame *color, const CvclIcpParams *params, GError **error)
{
  const GstVideoInfo *info = &depth->info;

  if (color && (color->info.width != info->width || color->info.height != info->height))
    return cvcl_fail (error, BAD_INPUT,
        "The depth frames are %dx%d but the colour frames are %dx%d. They must be the same size "
        "and "
        "registered to each other: have the camera align them, or scale the colour with "
        "videoscale.",
        info->width, info->height, color->info.width, color->info.height);
  if (params->min_depth >= params->max_depth)
    return cvcl_fail (error, SETTINGS,
        "min-depth is not below max-depth, which leaves no depth to track. Lower min-depth or "
        "raise "
        "max-depth.");
  return TRUE;
}

static void
load (CvclOdometry *self, CvclFrame *depth, CvclFrame *color, const CvclIcpParams *params)
{
  CvclPlane plane = cvcl_frame_get_plane (depth, 0);
  /* The margin keeps a limit that is a whole number of units inside, whatever its rounding. */
  gdouble nearest = ceil (params->min_depth * params->depth_scale - 1e-6);
  gdouble farthest = floor (params->max_depth * params->depth_scale + 1e-6);
  gdouble k[4];

  cvcl_odometry_get_intrinsics (params, self->width, self->height, k);

  CvclIcpInput input = {
    .camera = { self->width, self->height, (float) k[0], (float) k[1], (float) k[2], (float) k[3] },
    .depth = plane.mem,
    .depth_format = { plane.offset, plane.stride,
        GST_VIDEO_INFO_FORMAT (&depth->info) == GST_VIDEO_FORMAT_GRAY16_BE,
        (gint) CLAMP (nearest, 1, G_MAXUINT16), (gint) MIN (farthest, G_MAXUINT16 - 1),
        (float) params->depth_scale },
    .color = color,
  };
  if (self->method == CVCL_ICP_METHOD_DENSE)
    cvcl_dense_load (self->dense, &input, &self->current.view);
  else
    cvcl_landmarks_load (self->landmarks, &input, &self->current.view);
}

static gboolean
register_against (CvclOdometry *self, const Slot *fixed, const CvclIcpParams *params,
    CvclIcpResult *result, GError **error)
{
  const CvclIcpView *moving = &self->current.view;

  if (self->method == CVCL_ICP_METHOD_DENSE)
    return cvcl_dense_register (self->dense, &fixed->view, moving, params, result, error);
  if (!cvcl_landmarks_register (self->landmarks, &fixed->view, moving, params, 0, result, error))
    return FALSE;

  gdouble scale = self->pose.scale * result->motion.scale;
  if (!(scale > 1 / MAX_SCALE && scale < MAX_SCALE))
    result->status = GST_CVCL_POSE_STATUS_LOST;
  return TRUE;
}

static gboolean
register_current (
    CvclOdometry *self, const CvclIcpParams *params, CvclIcpResult *result, GError **error)
{
  /* A first frame is its own reference, which tells whether it is empty or degenerate. */
  if (!self->tracked.usable) {
    gboolean ok = register_against (self, &self->current, params, result, error);

    result->motion = CVCL_MOTION_NONE;
    return ok;
  }
  if (!register_against (self, &self->tracked, params, result, error))
    return FALSE;
  return result->status != GST_CVCL_POSE_STATUS_LOST || !result->has_points ||
      !self->fallback.usable || register_against (self, &self->fallback, params, result, error);
}

static void
keep_current_as (CvclOdometry *self, Slot *slot)
{
  CvclIcpView spare = slot->view;

  *slot = (Slot){ self->current.view, TRUE };
  self->current.view = spare;
}

GstCvclPose *
cvcl_odometry_track (CvclOdometry *self, CvclFrame *depth, CvclFrame *color,
    const CvclIcpParams *params, GError **error)
{
  CvclIcpResult result;

  if (!check_input (depth, color, params, error))
    return NULL;
  if (depth->info.width != self->width || depth->info.height != self->height)
    cvcl_odometry_reset (self);
  if (params->method != self->method)
    self->tracked.usable = self->fallback.usable = FALSE;
  self->width = depth->info.width;
  self->height = depth->info.height;
  self->method = params->method;

  load (self, depth, color, params);
  if (!register_current (self, params, &result, error))
    return NULL;

  if (result.status != GST_CVCL_POSE_STATUS_LOST) {
    self->pose = cvcl_motion_compose (self->pose, result.motion);
    self->fallback.usable = FALSE;
    keep_current_as (self, &self->tracked);
  } else if (result.has_points && self->tracked.usable) {
    keep_current_as (self, &self->fallback);
  }
  return cvcl_icp_result_to_pose (&result, &self->pose);
}
