/* cvclflow: follows the points of a detector upstream from frame to frame, and gives each an id.
 * See docs/elements/cvclflow.md. */
#include "elements.h"
#include "match/upstream.h"
#include "vision/flow/flow.h"

typedef struct {
  CvclFlowParams flow;
  const gchar *detector;
} Params;

static const CvclProperty properties[] = {
  CVCL_PROP_INT (Params, flow.window, "window", "Side of the window around a point, in pixels", 5,
      FLOW_MAX_WINDOW, 21, PLAYING),
  CVCL_PROP_INT (Params, flow.levels, "levels",
      "Times the frame is halved; each doubles the motion that can be followed", 0, FLOW_MAX_LEVELS,
      3, PLAYING),
  CVCL_PROP_INT (Params, flow.max_points, "max-points", "Most points to follow at once", 1,
      CVCL_FLOW_MAX_POINTS, 1000, PLAYING),
  CVCL_PROP_DOUBLE (Params, flow.max_error, "max-error",
      "Drop a point that, followed back, ends more than this many pixels from where it was", 0.01,
      1000, 1, PLAYING),
  CVCL_PROP_DOUBLE (Params, flow.min_distance, "min-distance",
      "Add no point nearer than this many pixels to one that is being followed", 1, 1000, 5,
      PLAYING),
  CVCL_PROP_STRING (Params, detector, "detector",
      "Whose points to follow: harris, sift or an application's name (unset: the frame's last)",
      NULL, PLAYING),
};

static const CvclPropertyTable table = CVCL_PROPERTY_TABLE ("cvclflow", Params, properties);

typedef struct {
  GstCvclFilter parent;
  CvclUpstream upstream;
  CvclFlow *flow;
} GstCvclFlow;

CVCL_DEFINE_ELEMENT (cvclflow, "GstCvclFlow", GstCvclFlow)

static gboolean
gst_cvcl_flow_configure (
    GstCvclFilter *filter, CvclBatch *batch, gconstpointer params, GError **error)
{
  GstCvclFlow *self = (GstCvclFlow *) filter;

  if (!self->flow)
    self->flow = cvcl_flow_new (batch);
  cvcl_upstream_want (&self->upstream, ((const Params *) params)->detector, FALSE);
  return TRUE;
}

static gboolean
gst_cvcl_flow_process (GstCvclFilter *filter, CvclJob *job, GError **error)
{
  GstCvclFlow *self = (GstCvclFlow *) filter;
  const Params *params = job->params;
  g_autoptr (GstCvclFeatures) detected = NULL;
  guint index;

  if (!cvcl_upstream_choose (&self->upstream, GST_BASE_TRANSFORM_SINK_PAD (self), job->buffer,
          &detected, &index, error))
    return FALSE;

  g_autoptr (GstCvclFeatures) followed =
      cvcl_flow_advance (self->flow, job->frame, detected, &params->flow, error);
  return followed && gst_buffer_add_cvcl_features_meta (job->buffer, followed);
}

static void
gst_cvcl_flow_reset (GstCvclFilter *filter)
{
  GstCvclFlow *self = (GstCvclFlow *) filter;

  if (self->flow)
    cvcl_flow_forget (self->flow);
}

static void
gst_cvcl_flow_release (GstCvclFilter *filter)
{
  GstCvclFlow *self = (GstCvclFlow *) filter;

  g_clear_pointer (&self->flow, cvcl_flow_free);
  cvcl_upstream_clear (&self->upstream);
}

static void
class_init (GstCvclFilterClass *klass)
{
  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "Point tracker (OpenCL)",
      "Filter/Analyzer/Video", "Follows points from frame to frame by optical flow", CVCL_AUTHOR);
  gst_cvcl_filter_class_describe (klass, CVCL_NEEDS_DEVICE | CVCL_NEEDS_PIXELS, &table, NULL);
  klass->configure = gst_cvcl_flow_configure;
  klass->process = gst_cvcl_flow_process;
  klass->reset = gst_cvcl_flow_reset;
  klass->release = gst_cvcl_flow_release;
}
