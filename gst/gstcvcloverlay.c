/* cvcloverlay: draws each frame's results on it.
 *
 *   gst-launch-1.0 v4l2src ! decodebin ! cvclfacedetect ! cvcloverlay ! videoconvert ! \
 *       autovideosink
 */
#include "draw/path.h"
#include "elements.h"
#include "meta/regions.h"

typedef struct {
  gboolean objects, features, matches, pose, labels;
  guint line_width;
} Params;

static const CvclProperty properties[] = {
  CVCL_PROP_BOOL (Params, objects, "draw-objects",
      "Draw boxes, including other detectors' regions of interest", TRUE, PLAYING),
  CVCL_PROP_BOOL (Params, features, "draw-features", "Draw keypoints", TRUE, PLAYING),
  CVCL_PROP_BOOL (Params, matches, "draw-matches",
      "Draw the outlines of references, and motion from the previous frame", TRUE, PLAYING),
  CVCL_PROP_BOOL (
      Params, pose, "draw-pose", "Draw the camera's path, seen from above", TRUE, PLAYING),
  CVCL_PROP_BOOL (
      Params, labels, "draw-labels", "Write names, track ids and the pose's status", TRUE, PLAYING),
  CVCL_PROP_UINT (Params, line_width, "line-width",
      "Width of boxes and outlines in pixels (0: follow the frame size)", 0, 256, 0, PLAYING),
};

static const CvclPropertyTable table = CVCL_PROPERTY_TABLE ("cvcloverlay", Params, properties);

typedef struct {
  GstCvclFilter parent;
  CvclCanvas *canvas;
  CvclPath path;
} GstCvclOverlay;

CVCL_DEFINE_ELEMENT (cvcloverlay, "GstCvclOverlay", GstCvclOverlay)

/* Each of these three returns whether the frame has anything of its kind to show, and draws that
 * if there is a painter. */

static gboolean
show_features (GstBuffer *buffer, const CvclPainter *painter)
{
  gboolean any = FALSE;
  GstCvclFeatures *features;

  for (guint i = 0; (features = gst_buffer_get_cvcl_features (buffer, i)); i++) {
    guint n_points;

    gst_cvcl_features_get_points (features, &n_points);
    any |= n_points > 0;
    if (painter)
      cvcl_draw_features (painter, features, i);
    gst_cvcl_features_unref (features);
  }
  return any;
}

static gboolean
show_matches (GstBuffer *buffer, const CvclPainter *painter)
{
  gboolean any = FALSE;
  GstCvclMatches *matches;

  for (guint i = 0; (matches = gst_buffer_get_cvcl_matches (buffer, i)); i++) {
    any |= cvcl_matches_are_visible (matches);
    if (painter)
      cvcl_draw_matches (painter, matches, i);
    gst_cvcl_matches_unref (matches);
  }
  return any;
}

static gboolean
show_objects (GstBuffer *buffer, const CvclPainter *painter)
{
  g_autoptr (GPtrArray) results = cvcl_regions_collect (buffer, FALSE);
  gboolean any = FALSE;

  for (guint i = 0; i < results->len; i++) {
    guint n_objects;

    gst_cvcl_objects_get_objects (results->pdata[i], &n_objects);
    any |= n_objects > 0;
    if (painter)
      cvcl_draw_boxes (painter, results->pdata[i]);
  }
  return any;
}

static gboolean
show (GstBuffer *buffer, const Params *params, const CvclPainter *painter)
{
  gboolean any = params->features && show_features (buffer, painter);

  any |= params->matches && show_matches (buffer, painter);
  any |= params->objects && show_objects (buffer, painter);
  return any;
}

static gboolean
gst_cvcl_overlay_process (GstCvclFilter *filter, CvclJob *job, GError **error)
{
  GstCvclOverlay *self = (GstCvclOverlay *) filter;
  const Params *params = job->params;
  GstBuffer *buffer = job->buffer;
  g_autoptr (GstCvclPose) pose = gst_buffer_get_cvcl_pose (buffer, 0);
  gboolean show_pose = pose && params->pose;
  GstVideoFrame frame;

  if (pose)
    cvcl_path_extend (&self->path, pose);
  if (!show_pose && !show (buffer, params, NULL))
    return TRUE;
  if (!cvcl_frame_map (&frame, job->info, buffer, GST_MAP_READWRITE, error))
    return FALSE;
  if (!self->canvas)
    self->canvas = cvcl_canvas_new (frame.info.width, frame.info.height);

  CvclPainter painter = cvcl_painter (&frame, self->canvas, params->line_width, params->labels);
  show (buffer, params, &painter);
  if (show_pose)
    cvcl_draw_path (&painter, &self->path, pose);
  gst_video_frame_unmap (&frame);
  return TRUE;
}

static void
gst_cvcl_overlay_reset (GstCvclFilter *filter)
{
  GstCvclOverlay *self = (GstCvclOverlay *) filter;

  g_clear_pointer (&self->canvas, cvcl_canvas_free);
  self->path = (CvclPath){ 0 };
}

static void
class_init (GstCvclFilterClass *klass)
{
  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "Results overlay",
      "Filter/Editor/Video", "Draws objects, features, matches and the camera's path", CVCL_AUTHOR);
  gst_cvcl_filter_class_describe (klass, CVCL_NEEDS_PIXELS, &table, NULL);
  klass->process = gst_cvcl_overlay_process;
  klass->reset = gst_cvcl_overlay_reset;
}
