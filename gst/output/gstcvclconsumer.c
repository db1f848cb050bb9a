#include "output/gstcvclconsumer.h"

typedef struct {
  GstVideoInfo info;
} GstCvclConsumerPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE (GstCvclConsumer, gst_cvcl_consumer, GST_TYPE_BASE_TRANSFORM)

static GstVideoInfo *
video_info (GstBaseTransform *transform)
{
  GstCvclConsumerPrivate *priv =
      gst_cvcl_consumer_get_instance_private (GST_CVCL_CONSUMER (transform));

  return &priv->info;
}

static gboolean
reset (GstBaseTransform *transform)
{
  GST_CVCL_CONSUMER_GET_CLASS (transform)->reset (GST_CVCL_CONSUMER (transform));
  return TRUE;
}

static gboolean
gst_cvcl_consumer_set_caps (GstBaseTransform *transform, GstCaps *in, GstCaps *out)
{
  GstVideoInfo *current = video_info (transform), info;

  if (!gst_video_info_from_caps (&info, in))
    return FALSE;
  if (info.width != current->width ||
      GST_VIDEO_INFO_FIELD_HEIGHT (&info) != GST_VIDEO_INFO_FIELD_HEIGHT (current))
    reset (transform);
  *current = info;
  return TRUE;
}

static gboolean
gst_cvcl_consumer_sink_event (GstBaseTransform *transform, GstEvent *event)
{
  GstEventType type = GST_EVENT_TYPE (event);

  if (type == GST_EVENT_FLUSH_STOP || type == GST_EVENT_STREAM_START)
    reset (transform);
  return GST_BASE_TRANSFORM_CLASS (gst_cvcl_consumer_parent_class)->sink_event (transform, event);
}

static gboolean
gst_cvcl_consumer_propose_allocation (
    GstBaseTransform *transform, GstQuery *decided, GstQuery *query)
{
  gst_pad_peer_query (transform->srcpad, query);
  cvcl_allocation_refuse_crop_meta (query);
  return TRUE;
}

static GstFlowReturn
gst_cvcl_consumer_transform_ip (GstBaseTransform *transform, GstBuffer *buffer)
{
  GstCvclConsumerClass *klass = GST_CVCL_CONSUMER_GET_CLASS (transform);
  g_autoptr (CvclSettings) settings = cvcl_settings_get (transform, klass->table);
  g_autoptr (GError) error = NULL;
  gboolean gap =
      GST_BUFFER_FLAG_IS_SET (buffer, GST_BUFFER_FLAG_GAP) && gst_buffer_get_size (buffer) == 0;

  if (gap ||
      klass->consume (
          GST_CVCL_CONSUMER (transform), buffer, video_info (transform), settings->params, &error))
    return GST_FLOW_OK;
  return cvcl_element_post_error (transform, error);
}

static void
gst_cvcl_consumer_class_init (GstCvclConsumerClass *klass)
{
  GstBaseTransformClass *transform_class = GST_BASE_TRANSFORM_CLASS (klass);

  cvcl_element_class_add_video_pads (klass);
  transform_class->stop = reset;
  transform_class->set_caps = gst_cvcl_consumer_set_caps;
  transform_class->sink_event = gst_cvcl_consumer_sink_event;
  transform_class->propose_allocation = gst_cvcl_consumer_propose_allocation;
  transform_class->transform_ip = gst_cvcl_consumer_transform_ip;
}

/* QoS stays off: a frame dropped here would take its results with it, after they were paid for. */
static void
gst_cvcl_consumer_init (GstCvclConsumer *self)
{
  gst_base_transform_set_gap_aware (GST_BASE_TRANSFORM (self), TRUE);
}

void
gst_cvcl_consumer_class_set_properties (GstCvclConsumerClass *klass, const CvclPropertyTable *table)
{
  klass->table = table;
  cvcl_properties_install (klass, table);
}
