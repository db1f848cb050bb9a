#include "base/gstcvclfilter.h"

#include "base/context-sharing.h"

typedef struct {
  const gchar *device;
  guint interval;
} CommonParams;

static const CvclProperty common_properties[] = {
  CVCL_PROP_STRING (
      CommonParams, device, "device", CVCL_DEVICE_BLURB, NULL, GST_PARAM_MUTABLE_READY),
  CVCL_PROP_UINT (CommonParams, interval, "interval",
      "Analyse every Nth frame; the others pass without results", 1, G_MAXINT, 1,
      GST_PARAM_MUTABLE_PLAYING),
};

static const CvclPropertyTable common_table =
    CVCL_PROPERTY_TABLE ("cvclfilter", CommonParams, common_properties);

typedef struct {
  CvclBatch *batch;
  CvclLuma *luma;
  CvclSettings *settings; /* what the subclass is configured for */
  GstVideoInfo info;
  guint since_analysed; /* frames, counting the analysed one; 0 if the next is the first */
} GstCvclFilterPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE (GstCvclFilter, gst_cvcl_filter, GST_TYPE_BASE_TRANSFORM)

#define PRIVATE(self) \
  ((GstCvclFilterPrivate *) gst_cvcl_filter_get_instance_private (GST_CVCL_FILTER (self)))

static gboolean
follow_properties (GstCvclFilter *self, GError **error)
{
  GstCvclFilterClass *klass = GST_CVCL_FILTER_GET_CLASS (self);
  GstCvclFilterPrivate *priv = PRIVATE (self);
  g_autoptr (CvclSettings) settings = cvcl_settings_get (self, klass->table);

  if (settings == priv->settings)
    return TRUE;
  g_clear_pointer (&priv->settings, cvcl_settings_unref);
  if (klass->configure && !klass->configure (self, priv->batch, settings->params, error))
    return FALSE;
  priv->settings = g_steal_pointer (&settings);
  return TRUE;
}

static void
reset (GstCvclFilter *self)
{
  GstCvclFilterClass *klass = GST_CVCL_FILTER_GET_CLASS (self);

  PRIVATE (self)->since_analysed = 0;
  if (klass->reset)
    klass->reset (self);
}

static void
stop (GstCvclFilter *self)
{
  GstCvclFilterPrivate *priv = PRIVATE (self);

  if (priv->batch)
    cvcl_batch_flush (priv->batch, NULL);
  GST_CVCL_FILTER_GET_CLASS (self)->release (self);
  g_clear_pointer (&priv->settings, cvcl_settings_unref);
  g_clear_pointer (&priv->luma, cvcl_luma_free);
  g_clear_pointer (&priv->batch, cvcl_batch_free);
  cvcl_element_release_context (GST_ELEMENT (self));
}

static gboolean
open_device (GstCvclFilter *self, GError **error)
{
  GstCvclFilterPrivate *priv = PRIVATE (self);
  g_autoptr (CvclSettings) common = cvcl_settings_get (self, &common_table);
  const CommonParams *params = common->params;
  g_autoptr (GstCvclContext) context =
      cvcl_element_acquire_context (GST_ELEMENT (self), params->device, error);

  priv->batch = context ? cvcl_batch_new (context, error) : NULL;
  if (!priv->batch)
    return FALSE;
  priv->luma = cvcl_luma_new (priv->batch);
  priv->since_analysed = 0;
  return TRUE;
}

/* GstBaseTransform's start() runs when the sink pad already accepts frames, which is too late for
 * an element that joins a running stream. */
static GstStateChangeReturn
gst_cvcl_filter_change_state (GstElement *element, GstStateChange transition)
{
  GstCvclFilter *self = GST_CVCL_FILTER (element);
  gboolean starting = transition == GST_STATE_CHANGE_READY_TO_PAUSED;
  g_autoptr (GError) error = NULL;

  if (starting &&
      !(open_device (self, &error) && follow_properties (self, &error) &&
          cvcl_batch_flush (PRIVATE (self)->batch, &error))) {
    stop (self);
    cvcl_element_post_error (self, error);
    return GST_STATE_CHANGE_FAILURE;
  }

  GstStateChangeReturn result =
      GST_ELEMENT_CLASS (gst_cvcl_filter_parent_class)->change_state (element, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY ||
      (starting && result == GST_STATE_CHANGE_FAILURE))
    stop (self);
  return result;
}

static gboolean
gst_cvcl_filter_set_caps (GstBaseTransform *transform, GstCaps *in, GstCaps *out)
{
  reset (GST_CVCL_FILTER (transform));
  return gst_video_info_from_caps (&PRIVATE (transform)->info, in);
}

static gboolean
gst_cvcl_filter_sink_event (GstBaseTransform *transform, GstEvent *event)
{
  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_STOP)
    reset (GST_CVCL_FILTER (transform));
  return GST_BASE_TRANSFORM_CLASS (gst_cvcl_filter_parent_class)->sink_event (transform, event);
}

static gboolean
gst_cvcl_filter_query (GstBaseTransform *transform, GstPadDirection direction, GstQuery *query)
{
  return cvcl_element_answer_context_query (GST_ELEMENT (transform), query) ||
      GST_BASE_TRANSFORM_CLASS (gst_cvcl_filter_parent_class)->query (transform, direction, query);
}

/* Buffers go on downstream as they are, so its answer stands, GstVideoMeta included. */
static gboolean
gst_cvcl_filter_propose_allocation (GstBaseTransform *transform, GstQuery *decided, GstQuery *query)
{
  gst_pad_peer_query (GST_BASE_TRANSFORM_SRC_PAD (transform), query);
  cvcl_allocation_refuse_crop_meta (query);
  if (!GST_CVCL_FILTER_GET_CLASS (transform)->ignores_pixels)
    cvcl_allocation_offer_pool (query, PRIVATE (transform)->batch->context);
  return TRUE;
}

static gboolean
is_due (GstCvclFilter *self)
{
  g_autoptr (CvclSettings) common = cvcl_settings_get (self, &common_table);
  GstCvclFilterPrivate *priv = PRIVATE (self);

  if (priv->since_analysed >= ((const CommonParams *) common->params)->interval)
    priv->since_analysed = 0;
  return priv->since_analysed++ == 0;
}

static gboolean
analyse (GstCvclFilter *self, GstBuffer *buffer, GError **error)
{
  GstCvclFilterClass *klass = GST_CVCL_FILTER_GET_CLASS (self);
  GstCvclFilterPrivate *priv = PRIVATE (self);
  CvclFrame frame = { buffer, &priv->info, NULL, priv->settings->params,
    priv->settings->structure };
  GstVideoFrame pixels;
  CvclImage luma;

  if (!klass->ignores_pixels) {
    if (!cvcl_frame_map (&pixels, &priv->info, buffer, GST_MAP_READ, error))
      return FALSE;
    luma = cvcl_luma_convert (priv->luma, &pixels);
    frame.luma = &luma;
  }

  gboolean ok = (cvcl_batch_ok (priv->batch) || cvcl_batch_flush (priv->batch, error)) &&
      klass->analyse (self, &frame, error);
  /* Free unless the subclass left early, when the upload may still be reading the pixels. */
  ok &= cvcl_batch_flush (priv->batch, ok ? error : NULL);
  if (frame.luma)
    gst_video_frame_unmap (&pixels);
  frame.luma = NULL;
  return ok && (!klass->finish || klass->finish (self, &frame, error));
}

static GstFlowReturn
gst_cvcl_filter_transform_ip (GstBaseTransform *transform, GstBuffer *buffer)
{
  GstCvclFilter *self = GST_CVCL_FILTER (transform);
  g_autoptr (GError) error = NULL;

  if (GST_BUFFER_FLAG_IS_SET (buffer, GST_BUFFER_FLAG_GAP) && gst_buffer_get_size (buffer) == 0)
    return GST_FLOW_OK;
  if (is_due (self) && !(follow_properties (self, &error) && analyse (self, buffer, &error)))
    return cvcl_element_post_error (self, error);
  return GST_FLOW_OK;
}

static void
gst_cvcl_filter_class_init (GstCvclFilterClass *klass)
{
  GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS (klass);

  cvcl_properties_install (klass, &common_table);
  cvcl_element_class_install_device_name (klass);
  cvcl_element_class_add_video_pads (klass);
  GST_ELEMENT_CLASS (klass)->change_state = gst_cvcl_filter_change_state;
  transform_class->set_caps = gst_cvcl_filter_set_caps;
  transform_class->sink_event = gst_cvcl_filter_sink_event;
  transform_class->query = gst_cvcl_filter_query;
  transform_class->propose_allocation = gst_cvcl_filter_propose_allocation;
  transform_class->transform_ip = gst_cvcl_filter_transform_ip;
}

static void
gst_cvcl_filter_init (GstCvclFilter *self)
{
  gst_base_transform_set_qos_enabled (GST_BASE_TRANSFORM (self), TRUE);
  gst_base_transform_set_gap_aware (GST_BASE_TRANSFORM (self), TRUE);
}

void
gst_cvcl_filter_class_set_properties (GstCvclFilterClass *klass, const CvclPropertyTable *table)
{
  klass->table = table;
  cvcl_properties_install (klass, table);
}
