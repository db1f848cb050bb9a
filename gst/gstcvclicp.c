/* cvclicp: the pose of a depth camera, from its depth and, optionally, its colour.
 *
 *   gst-launch-1.0 -q v4l2src ! video/x-raw,format=GRAY16_LE ! cvclicp ! cvcljsonenc ! fdsink
 */
#include "elements.h"
#include "icp/gstcvclpairfilter.h"
#include "vision/detector/properties.h"
#include "vision/icp/odometry.h"
#include "vision/icp/registration.h"

#undef GST_CAT_DEFAULT
#define GST_CAT_DEFAULT cvcl_icp_debug ()

typedef struct {
  CvclIcpParams icp;
} Params;

static const GEnumValue methods[] = {
  { CVCL_ICP_METHOD_DENSE, "Point-to-plane ICP over all pixels, photometric with colour", "dense" },
  { CVCL_ICP_METHOD_LANDMARKS, "Photogeometric ICP over sampled landmarks", "landmarks" },
  { 0 },
};

static const GEnumValue solvers[] = {
  { CVCL_ICP_SOLVER_POWER, "The power method on Horn's matrix", "power" },
  { CVCL_ICP_SOLVER_SVD, "Singular value decomposition", "svd" },
  { 0 },
};

static const CvclProperty properties[] = {
  CVCL_PROP_DOUBLE (Params, icp.fx, "fx",
      "Horizontal focal length in pixels (0: fy, else a Kinect's)", 0, 1e6, 0, PLAYING),
  CVCL_PROP_DOUBLE (
      Params, icp.fy, "fy", "Vertical focal length in pixels (0: fx)", 0, 1e6, 0, PLAYING),
  CVCL_PROP_DOUBLE (Params, icp.cx, "cx", "Column of the principal point (0: the frame's centre)",
      -1e6, 1e6, 0, PLAYING),
  CVCL_PROP_DOUBLE (Params, icp.cy, "cy", "Row of the principal point (0: the frame's centre)",
      -1e6, 1e6, 0, PLAYING),
  CVCL_PROP_STRING (Params, icp.distortion, "distortion",
      "The lens's k1,k2,p1,p2,k3, as OpenCV calibrates them (unset: none)", NULL, PLAYING),
  CVCL_PROP_DOUBLE (
      Params, icp.depth_scale, "depth-scale", "Depth units in a metre", 1, 1e7, 1000, PLAYING),
  CVCL_PROP_DOUBLE (Params, icp.min_depth, "min-depth", "Nearer points are holes, in metres", 0,
      65535, 0.05, PLAYING),
  CVCL_PROP_DOUBLE (Params, icp.max_depth, "max-depth", "Farther points are holes, in metres", 0,
      65535, 8, PLAYING),
  CVCL_PROP_ENUM (Params, icp.method, "method", "How frames are registered", "GstCvclIcpMethod",
      methods, CVCL_ICP_METHOD_DENSE, PLAYING),
  CVCL_PROP_BOOL (Params, icp.keyframes, "keyframes",
      "Track against frames kept on the device, rather than from frame to frame", TRUE, PLAYING),
  CVCL_PROP_UINT (Params, icp.max_iterations, "max-iterations",
      "The most iterations for a frame (0: the method's own)", 0, CVCL_ICP_MAX_ITERATIONS, 0,
      PLAYING),
  CVCL_PROP_DOUBLE (Params, icp.angle_threshold, "angle-threshold",
      "Stop at a step below this many degrees and below translation-threshold", 0, 180,
      CVCL_ICP_DEFAULT_ANGLE_THRESHOLD, PLAYING),
  CVCL_PROP_DOUBLE (Params, icp.translation_threshold, "translation-threshold",
      "Stop at a step below this many metres and below angle-threshold", 0, 65535,
      CVCL_ICP_DEFAULT_TRANSLATION_THRESHOLD, PLAYING),
  CVCL_PROP_UINT (Params, icp.landmarks, "landmarks", "Landmarks: how many a frame gives",
      CVCL_ICP_MIN_LANDMARKS, CVCL_MAX_LANDMARKS, CVCL_ICP_DEFAULT_LANDMARKS, PLAYING),
  CVCL_PROP_UINT (Params, icp.representatives, "representatives",
      "Landmarks: into how many lists the search divides them", 1, CVCL_MAX_REPRESENTATIVES,
      CVCL_ICP_DEFAULT_REPRESENTATIVES, PLAYING),
  CVCL_PROP_DOUBLE (Params, icp.alpha, "alpha",
      "Landmarks: the weight of colour against squared millimetres", 0, CVCL_ICP_MAX_ALPHA,
      CVCL_ICP_DEFAULT_ALPHA, PLAYING),
  CVCL_PROP_BOOL (
      Params, icp.weighted, "weighted", "Landmarks: give close pairs more weight", TRUE, PLAYING),
  CVCL_PROP_ENUM (Params, icp.solver, "solver", "Landmarks: how the rotation is found",
      "GstCvclIcpSolver", solvers, CVCL_ICP_SOLVER_POWER, PLAYING),
  CVCL_PROP_BOOL (Params, icp.estimate_scale, "estimate-scale",
      "Landmarks: estimate a change of scale too", FALSE, PLAYING),
};

static const CvclPropertyTable table = CVCL_PROPERTY_TABLE ("cvclicp", Params, properties);

G_DECLARE_FINAL_TYPE (GstCvclIcp, gst_cvcl_icp, GST, CVCL_ICP, GstCvclPairFilter)

struct _GstCvclIcp {
  GstCvclPairFilter parent;
  CvclOdometry *odometry;
  gint restart; /* atomic: whether the next frame is the first camera */
  gboolean warned;
};

G_DEFINE_TYPE (GstCvclIcp, gst_cvcl_icp, GST_TYPE_CVCL_PAIR_FILTER)
GST_ELEMENT_REGISTER_DEFINE (cvclicp, "cvclicp", GST_RANK_NONE, gst_cvcl_icp_get_type ())

/* Also the `reset` signal, on any thread. */
static void
gst_cvcl_icp_reset (GstCvclPairFilter *self)
{
  g_atomic_int_set (&GST_CVCL_ICP (self)->restart, TRUE);
}

static void
gst_cvcl_icp_release (GstCvclPairFilter *filter)
{
  GstCvclIcp *self = GST_CVCL_ICP (filter);

  g_clear_pointer (&self->odometry, cvcl_odometry_free);
  self->warned = FALSE;
}

static void
warn_of_guessed_intrinsics (GstCvclIcp *self, const CvclIcpParams *params, const GstVideoInfo *info)
{
  gchar text[4][G_ASCII_DTOSTR_BUF_SIZE];
  gdouble values[4];

  if (self->warned || ((params->fx > 0 || params->fy > 0) && params->cx != 0 && params->cy != 0))
    return;
  self->warned = TRUE;
  cvcl_odometry_get_intrinsics (params, info->width, info->height, values);
  for (guint i = 0; i < 4; i++)
    g_ascii_formatd (text[i], sizeof text[i], "%g", values[i]);
  GST_ELEMENT_WARNING (self, RESOURCE, SETTINGS,
      ("The camera's intrinsics are not all set, so fx=%s fy=%s cx=%s cy=%s are assumed. Set them "
       "from your camera's calibration, or the poses will be off.",
          text[0], text[1], text[2], text[3]),
      (NULL));
}

static gboolean
gst_cvcl_icp_analyse (GstCvclPairFilter *filter, CvclFrame *depth, CvclFrame *color,
    GstClockTime time, GstBuffer *output, GError **error)
{
  GstCvclIcp *self = GST_CVCL_ICP (filter);
  g_autoptr (CvclSettings) settings = cvcl_settings_get (self, &table);
  const CvclIcpParams *params = &((const Params *) settings->params)->icp;

  if (!self->odometry)
    self->odometry = cvcl_odometry_new (depth->batch);
  if (g_atomic_int_compare_and_exchange (&self->restart, TRUE, FALSE))
    cvcl_odometry_reset (self->odometry);

  g_autoptr (GstCvclPose) pose =
      cvcl_odometry_track (self->odometry, depth, color, time, params, error);
  if (!pose)
    return FALSE;
  GST_LOG_OBJECT (self, "the frame at %" GST_TIME_FORMAT " is %s, in segment %u",
      GST_TIME_ARGS (time), gst_cvcl_pose_status_get_name (gst_cvcl_pose_get_status (pose)),
      gst_cvcl_pose_get_segment (pose));
  warn_of_guessed_intrinsics (self, params, &depth->info);
  if (output)
    gst_buffer_add_cvcl_pose_meta (output, pose);
  return TRUE;
}

static void
gst_cvcl_icp_class_init (GstCvclIcpClass *klass)
{
  GstCvclPairFilterClass *filter_class = GST_CVCL_PAIR_FILTER_CLASS (klass);

  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "Camera tracker (OpenCL)",
      "Filter/Analyzer/Video", "Finds the pose of a depth camera by iterative closest points",
      CVCL_AUTHOR);
  /* The macros ask for a category only once some category has their level. */
  cvcl_icp_debug ();
  cvcl_properties_install (klass, &table);
  cvcl_element_class_install_device (klass);
  g_signal_new_class_handler ("reset", G_TYPE_FROM_CLASS (klass),
      G_SIGNAL_RUN_LAST | G_SIGNAL_ACTION, G_CALLBACK (gst_cvcl_icp_reset), NULL, NULL, NULL,
      G_TYPE_NONE, 0);
  filter_class->release = gst_cvcl_icp_release;
  filter_class->reset = gst_cvcl_icp_reset;
  filter_class->analyse = gst_cvcl_icp_analyse;
}

static void
gst_cvcl_icp_init (GstCvclIcp *self)
{
}
