/* A frame is registered against the first of these that it fits:
 *
 *   1. the best keyframe near the pose that the camera's velocity predicts;
 *   2. the last tracked frame, which bridges a jolt or a change of light;
 *   3. any keyframe, as if taken from there, which finds the place again after a gap;
 *   4. the frame before, if that was lost. This starts a new segment at the last pose.
 *
 * A tracked frame becomes a keyframe when none is near enough, or its own no longer looks like it.
 * Keyframes never move, so the pose can jump by the drift when an old one takes over. */
#include "vision/icp/odometry.h"

#include <math.h>
#include <string.h>

#include "vision/icp/keyframes.h"

#undef GST_CAT_DEFAULT
#define GST_CAT_DEFAULT cvcl_icp_debug ()

#define KINECT_FOCAL_LENGTH (525.0 / 640)
/* A chain of estimated scales that leaves this range has run away. */
#define MAX_SCALE 1e6
/* Device memory for the slots, unless it would not hold the least number of keyframes. */
#define KEYFRAME_BYTES (128 << 20)
#define MIN_KEYFRAMES 2
/* The slot for a frame that is not a keyframe. */
#define SCRATCH 0
/* A keyframe is still tried when the prediction is this many times its reach away. */
#define OVERREACH 1.5
/* A keyframe is out of date if it fits fewer of a frame's points than these shares: of all, and of
 * those that overlap it. */
#define FRESH_INLIERS 0.35
#define FRESH_AGREEMENT 0.7
/* Depth overrules pictures that disagree only if it fits this share of the overlap. */
#define OVERRULING_AGREEMENT 0.8
/* The velocity is not trusted over more than this many times the span it was measured on. */
#define MAX_FORESIGHT 3.0

/* What all views and keyframes were made with. */
typedef struct {
  CvclIcpCamera camera;
  CvclIcpLens lens;
  float units_per_metre;
  guint landmarks, keyframes;
} Setup;

typedef struct {
  CvclIcpView view;
  gboolean usable;
} Kept;

struct CvclOdometry {
  CvclBatch *batch;
  const CvclIcpMethodClass *class;
  gpointer method;
  Setup setup;

  CvclIcpView current;
  Kept tracked, lost;
  CvclKeyframes keyframes;

  /* Of the tracked frame. */
  CvclPlace place;
  GstClockTime time;
  guint segments;

  /* The motion that led to the tracked frame, if it foretells the next one. */
  gboolean has_velocity;
  CvclMotion velocity;
  GstClockTimeDiff span;
};

/* The search for the current frame's place. */
typedef struct {
  CvclOdometry *odometry;
  const CvclIcpParams *params;
  GError *error;
  CvclIcpResult result; /* of the attempt that succeeded, else of the last */
  guint attempts;
  CvclPlace place;
  CvclKeyframe *keyframe; /* which gave the place, or NULL */
} Search;

CvclOdometry *
cvcl_odometry_new (CvclBatch *batch)
{
  CvclOdometry *self = g_new0 (CvclOdometry, 1);

  self->batch = batch;
  cvcl_odometry_reset (self);
  return self;
}

void
cvcl_odometry_free (CvclOdometry *self)
{
  cvcl_icp_view_clear (&self->current);
  cvcl_icp_view_clear (&self->tracked.view);
  cvcl_icp_view_clear (&self->lost.view);
  if (self->method)
    self->class->free (self->method);
  g_free (self);
}

static void
forget_frames (CvclOdometry *self)
{
  self->tracked.usable = self->lost.usable = self->has_velocity = FALSE;
  cvcl_keyframes_reset (&self->keyframes, self->keyframes.capacity);
}

void
cvcl_odometry_reset (CvclOdometry *self)
{
  forget_frames (self);
  self->place = (CvclPlace){ .pose = CVCL_MOTION_NONE };
  self->segments = 1;
}

/* Loading a frame */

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
parse_lens (const gchar *text, CvclIcpLens *lens, GError **error)
{
  g_auto (GStrv) parts = g_strsplit (text ? text : "", ",", -1);
  guint count = g_strv_length (parts);
  gboolean valid = count == 0 || count == 4 || count == 5;
  float k[5] = { 0 };

  for (guint i = 0; valid && i < count; i++) {
    gchar *end;

    k[i] = (float) g_ascii_strtod (g_strstrip (parts[i]), &end);
    valid = end != parts[i] && !*end && isfinite (k[i]);
  }
  *lens = (CvclIcpLens){ k[0], k[1], k[2], k[3], k[4] };
  return valid ||
      cvcl_fail (error, SETTINGS,
          "The distortion \"%s\" cannot be read. Give the numbers k1,k2,p1,p2 and optionally k3, "
          "with commas between them.",
          text);
}

static gboolean
describe_input (CvclFrame *depth, CvclFrame *color, const CvclIcpParams *params,
    CvclIcpInput *input, GError **error)
{
  const GstVideoInfo *info = &depth->info;

  if (color && (color->info.width != info->width || color->info.height != info->height))
    return cvcl_fail (error, BAD_INPUT,
        "The depth frames are %dx%d but the colour frames are %dx%d. They must be the same size "
        "and registered to each other: have the camera align them, or scale the colour with "
        "videoscale.",
        info->width, info->height, color->info.width, color->info.height);
  if (params->min_depth >= params->max_depth)
    return cvcl_fail (error, SETTINGS,
        "min-depth is not below max-depth, which leaves no depth to track. Lower min-depth or "
        "raise max-depth.");

  CvclPlane plane = cvcl_frame_get_plane (depth, 0);
  /* The margin keeps a limit that is a whole number of units inside, whatever its rounding. */
  gdouble nearest = ceil (params->min_depth * params->depth_scale - 1e-6);
  gdouble farthest = floor (params->max_depth * params->depth_scale + 1e-6);
  gdouble k[4];

  cvcl_odometry_get_intrinsics (params, info->width, info->height, k);
  *input = (CvclIcpInput){
    .camera = { info->width, info->height, (float) k[0], (float) k[1], (float) k[2], (float) k[3] },
    .depth = plane.mem,
    .depth_format = { plane.offset, plane.stride,
        GST_VIDEO_INFO_FORMAT (info) == GST_VIDEO_FORMAT_GRAY16_BE,
        (gint) CLAMP (nearest, 1, G_MAXUINT16), (gint) MIN (farthest, G_MAXUINT16 - 1),
        (float) params->depth_scale },
    .color = color,
  };
  return parse_lens (params->distortion, &input->lens, error);
}

/* Forgets what no longer suits the frames or the settings. */
static void
follow_setup (CvclOdometry *self, const CvclIcpInput *input, const CvclIcpParams *params)
{
  gboolean dense = params->method == CVCL_ICP_METHOD_DENSE;
  const CvclIcpMethodClass *class = dense ? &cvcl_dense_method : &cvcl_landmarks_method;
  const Setup old = self->setup;

  self->setup = (Setup){ input->camera, input->lens, input->depth_format.units_per_metre,
    dense ? 0 : params->landmarks, params->keyframes };
  self->current.camera = input->camera;
  self->current.has_color = input->color != NULL;
  self->current.count = self->setup.landmarks;
  if (input->camera.width != old.camera.width || input->camera.height != old.camera.height)
    cvcl_odometry_reset (self);
  if (class != self->class || self->setup.landmarks != old.landmarks) {
    if (self->method)
      self->class->free (self->method);
    self->class = class;
    self->method = class->new (self->batch);
    forget_frames (self);
  }
  /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): any change of bits is a change */
  if (memcmp (&old, &self->setup, sizeof old) != 0) {
    gsize slots = KEYFRAME_BYTES / class->get_slot_size (&self->current);

    cvcl_keyframes_reset (
        &self->keyframes, params->keyframes ? MAX (slots, MIN_KEYFRAMES + 1) - 1 : 0);
    GST_INFO ("room for %u keyframes of %dx%d", self->keyframes.capacity, input->camera.width,
        input->camera.height);
  }
  class->reserve (self->method, &self->current, self->keyframes.capacity + 1);
}

/* Finding its place */

static gboolean
is_placed (const Search *search)
{
  return search->result.status != GST_CVCL_POSE_STATUS_LOST;
}

static gboolean
is_over (const Search *search)
{
  return search->error || is_placed (search) || (search->attempts && !search->result.has_points);
}

/* Registers the current frame against a target that was taken at `origin`, from a guess of its
 * pose. Returns whether it fits. */
static gboolean
attempt (Search *search, const CvclIcpTarget *target, const CvclPlace *origin,
    const CvclMotion *guess, gboolean wide)
{
  CvclOdometry *self = search->odometry;
  CvclMotion start = guess ? cvcl_motion_between (origin->pose, *guess) : CVCL_MOTION_NONE;
  CvclIcpResult result;

  search->attempts++;
  if (search->error ||
      !self->class->align (self->method, target, &self->current, &start, wide, search->params,
          &result, &search->error))
    return FALSE;

  CvclMotion pose = cvcl_motion_compose (origin->pose, result.motion);
  if (!(pose.scale > 1 / MAX_SCALE && pose.scale < MAX_SCALE))
    result.status = GST_CVCL_POSE_STATUS_LOST;
  if (result.status == GST_CVCL_POSE_STATUS_LOST) {
    search->result = is_placed (search) ? search->result : result;
    return FALSE;
  }
  search->result = result;
  search->place = (CvclPlace){ pose, origin->segment, origin->hops + 1, result.depth };
  return TRUE;
}

/* Searches from the prediction, and failing that from the last pose. That is also so if the view
 * leaves some motion open, which must stay as it was and not coast on. */
static gboolean
follow (Search *search, const CvclIcpTarget *target, const CvclPlace *origin,
    const CvclMotion *predicted)
{
  const CvclMotion *last = &search->odometry->place.pose;

  if (!attempt (search, target, origin, predicted ? predicted : last, FALSE))
    return !is_over (search) && attempt (search, target, origin, last, TRUE);
  if (predicted && search->result.status != GST_CVCL_POSE_STATUS_OK)
    attempt (search, target, origin, last, FALSE);
  return TRUE;
}

static CvclIcpTarget
fix_for_now (CvclOdometry *self, const CvclIcpView *view)
{
  self->class->fix (self->method, view, SCRATCH);
  return (CvclIcpTarget){ SCRATCH, view->camera, view->has_color };
}

static CvclKeyframe *
choose_keyframe (CvclOdometry *self, const CvclPlace *place)
{
  CvclKeyframe *near = cvcl_keyframes_choose (&self->keyframes, place, self->class->reach);

  return near ? near
              : cvcl_keyframes_choose (&self->keyframes, place, OVERREACH * self->class->reach);
}

static void
try_near_keyframe (Search *search, const CvclMotion *predicted)
{
  CvclOdometry *self = search->odometry;
  CvclPlace expected = self->place;

  expected.pose = predicted ? *predicted : expected.pose;

  CvclKeyframe *keyframe = choose_keyframe (self, &expected);
  if (keyframe && follow (search, &keyframe->target, &keyframe->place, predicted))
    search->keyframe = keyframe;
}

static void
try_tracked_frame (Search *search, const CvclMotion *predicted)
{
  CvclOdometry *self = search->odometry;
  CvclIcpTarget target = fix_for_now (self, &self->tracked.view);

  if (!follow (search, &target, &self->place, predicted) && target.has_color &&
      self->current.has_color && search->result.has_points) {
    /* The light may have changed. Depth overrules the pictures only if it fixes the whole pose. */
    Search by_depth = *search;

    target.has_color = FALSE;
    attempt (&by_depth, &target, &self->place, predicted, FALSE);
    if (by_depth.error ||
        (by_depth.result.status == GST_CVCL_POSE_STATUS_OK &&
            by_depth.result.agreement >= OVERRULING_AGREEMENT))
      *search = by_depth;
  }
  if (!is_placed (search))
    return;

  /* A keyframe that fails even from here no longer shows the scene as it is. */
  CvclPlace found = search->place;
  CvclKeyframe *keyframe = choose_keyframe (self, &found);
  if (keyframe && attempt (search, &keyframe->target, &keyframe->place, &found.pose, FALSE))
    search->keyframe = keyframe;
  else if (keyframe && cvcl_keyframes_distance (keyframe, &found.pose) < self->class->reach)
    cvcl_keyframes_rest (&self->keyframes, keyframe);
}

/* A view that leaves some motion open could be anywhere, and proves no place. */
static void
try_all_keyframes (Search *search)
{
  CvclOdometry *self = search->odometry;
  CvclKeyframe *sorted[CVCL_MAX_KEYFRAMES];
  guint count = cvcl_keyframes_list (&self->keyframes, &self->place, sorted);

  for (guint i = 0; i < count && !is_over (search); i++) {
    if (attempt (search, &sorted[i]->target, &sorted[i]->place, NULL, TRUE) &&
        search->result.status == GST_CVCL_POSE_STATUS_OK) {
      GST_INFO ("found the place again at keyframe %u", sorted[i]->target.slot);
      search->keyframe = sorted[i];
    } else {
      search->result.status = GST_CVCL_POSE_STATUS_LOST;
    }
  }
}

static void
try_lost_frame (Search *search)
{
  CvclOdometry *self = search->odometry;
  CvclIcpTarget target = fix_for_now (self, &self->lost.view);

  if (attempt (
          search, &target, &(CvclPlace){ self->place.pose, self->segments, 0, 0 }, NULL, FALSE))
    self->segments++;
}

/* A first frame is its own reference, which tells whether it is empty or degenerate. */
static void
try_itself (Search *search)
{
  CvclOdometry *self = search->odometry;
  CvclIcpTarget target = fix_for_now (self, &self->current);

  attempt (search, &target, &self->place, NULL, FALSE);
  search->place.pose = self->place.pose;
  search->place.hops = 0;
}

static GstClockTimeDiff
time_since_tracked (const CvclOdometry *self, GstClockTime time)
{
  return GST_CLOCK_TIME_IS_VALID (time) && GST_CLOCK_TIME_IS_VALID (self->time)
      ? GST_CLOCK_DIFF (self->time, time)
      : 0;
}

/* Returns whether the frame continues the path. */
static gboolean
locate (Search *search, GstClockTime time)
{
  CvclOdometry *self = search->odometry;
  gdouble ahead = self->span ? (gdouble) time_since_tracked (self, time) / (gdouble) self->span : 1;
  CvclMotion pose =
      cvcl_motion_compose (self->place.pose, cvcl_motion_stretch (self->velocity, ahead));
  const CvclMotion *predicted =
      self->has_velocity && ahead > 0 && ahead <= MAX_FORESIGHT ? &pose : NULL;

  if (!self->tracked.usable) {
    try_itself (search);
    return FALSE;
  }
  try_near_keyframe (search, predicted);
  if (!is_over (search))
    try_tracked_frame (search, predicted);
  if (is_over (search))
    return TRUE;
  try_all_keyframes (search);
  if (!is_over (search) && self->lost.usable)
    try_lost_frame (search);
  return FALSE;
}

/* Keeping it */

static void
update_keyframes (CvclOdometry *self, const Search *search)
{
  CvclKeyframe *used = search->keyframe;
  gboolean stale = used &&
      (search->result.inlier_ratio < FRESH_INLIERS || search->result.agreement < FRESH_AGREEMENT ||
          (self->current.has_color && !used->target.has_color));

  if (stale)
    cvcl_keyframes_rest (&self->keyframes, used);
  else if (used)
    cvcl_keyframes_touch (&self->keyframes, used);
  if (self->keyframes.capacity == 0 ||
      (used && !stale &&
          cvcl_keyframes_choose (&self->keyframes, &self->place, self->class->reach)))
    return;

  guint slot = cvcl_keyframes_add (&self->keyframes, &self->current, &self->place)->target.slot;
  GST_DEBUG ("keyframe %u, %u registrations from the start of segment %u", slot, self->place.hops,
      self->place.segment);
  self->class->fix (self->method, &self->current, slot);
}

static void
keep_current_as (CvclOdometry *self, Kept *kept)
{
  CvclIcpView spare = kept->view;

  *kept = (Kept){ self->current, TRUE };
  self->current = spare;
}

GstCvclPose *
cvcl_odometry_track (CvclOdometry *self, CvclFrame *depth, CvclFrame *color, GstClockTime time,
    const CvclIcpParams *params, GError **error)
{
  Search search = { self, params, .result.status = GST_CVCL_POSE_STATUS_LOST };
  CvclIcpInput input;

  if (!describe_input (depth, color, params, &input, error))
    return NULL;
  follow_setup (self, &input, params);
  self->class->load (self->method, &input, params, &self->current);

  gboolean continues = locate (&search, time);
  if (search.error) {
    g_propagate_error (error, search.error);
    return NULL;
  }
  self->has_velocity =
      continues && !self->lost.usable && search.result.status == GST_CVCL_POSE_STATUS_OK;
  if (is_placed (&search)) {
    self->velocity = cvcl_motion_between (self->place.pose, search.place.pose);
    self->span = time_since_tracked (self, time);
    self->place = search.place;
    self->time = time;
    self->lost.usable = FALSE;
    update_keyframes (self, &search);
    keep_current_as (self, &self->tracked);
  } else if (search.result.has_points && self->tracked.usable) {
    keep_current_as (self, &self->lost);
  }

  g_autoptr (GstCvclPose) pose = cvcl_icp_result_to_pose (&search.result, &self->place.pose);
  return gst_cvcl_pose_in_segment (pose, self->place.segment);
}
