/* cvcljsonenc: turns each frame's results into one line of JSON.
 *
 *   gst-launch-1.0 -q v4l2src ! decodebin ! cvclfacedetect ! cvcljsonenc ! fdsink
 */
#include "base/element.h"
#include "base/properties.h"
#include "elements.h"
#include "output/json.h"
#include "output/results-json.h"

#define LAYOUT_VERSION 1

typedef struct {
  gboolean descriptors;
  const gchar *stream_id;
} Params;

static const CvclProperty properties[] = {
  CVCL_PROP_BOOL (Params, descriptors, "descriptors",
      "Include the features' descriptors, in base64", FALSE, GST_PARAM_MUTABLE_PLAYING),
  CVCL_PROP_STRING (Params, stream_id, "stream-id",
      "A name for this stream, written in every line (unset: null)", NULL,
      GST_PARAM_MUTABLE_PLAYING),
};

static const CvclPropertyTable table = CVCL_PROPERTY_TABLE ("cvcljsonenc", Params, properties);

static GstStaticPadTemplate sink_template = GST_STATIC_PAD_TEMPLATE ("sink", GST_PAD_SINK,
    GST_PAD_ALWAYS, GST_STATIC_CAPS (GST_VIDEO_CAPS_MAKE (GST_VIDEO_FORMATS_ALL)));
static GstStaticPadTemplate src_template = GST_STATIC_PAD_TEMPLATE (
    "src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS ("application/x-json"));

G_DECLARE_FINAL_TYPE (GstCvclJsonEnc, gst_cvcl_json_enc, GST, CVCL_JSON_ENC, GstElement)

struct _GstCvclJsonEnc {
  GstElement parent;
  GstPad *src;
  GstVideoInfo info;
  GstSegment segment;
  gint64 lines;
};

G_DEFINE_TYPE (GstCvclJsonEnc, gst_cvcl_json_enc, GST_TYPE_ELEMENT)
GST_ELEMENT_REGISTER_DEFINE (
    cvcljsonenc, "cvcljsonenc", GST_RANK_NONE, gst_cvcl_json_enc_get_type ())

static void
write_time (GString *json, const gchar *key, GstClockTime time)
{
  if (time <= G_MAXINT64)
    cvcl_json_integer (json, key, (gint64) time);
  else
    cvcl_json_null (json, key);
}

static GstBuffer *
encode (GstCvclJsonEnc *self, GstBuffer *frame, GError **error)
{
  g_autoptr (CvclSettings) settings = cvcl_settings_get (self, &table);
  const Params *params = settings->params;
  g_autoptr (GString) json = g_string_new ("{");

  cvcl_json_integer (json, "version", LAYOUT_VERSION);
  cvcl_json_string (json, "stream_id", params->stream_id);
  cvcl_json_integer (json, "frame", self->lines);
  write_time (json, "pts", GST_BUFFER_PTS (frame));
  write_time (json, "running_time",
      self->segment.format == GST_FORMAT_TIME
          ? gst_segment_to_running_time (&self->segment, GST_FORMAT_TIME, GST_BUFFER_PTS (frame))
          : GST_CLOCK_TIME_NONE);
  cvcl_json_integer (json, "width", self->info.width);
  cvcl_json_integer (json, "height", self->info.height);
  if (!cvcl_results_to_json (json, frame, params->descriptors, error))
    return NULL;
  g_string_append (json, "}\n");

  gsize size = json->len;
  GstBuffer *line = gst_buffer_new_wrapped (g_string_free (g_steal_pointer (&json), FALSE), size);
  GST_BUFFER_PTS (line) = GST_BUFFER_PTS (frame);
  GST_BUFFER_DURATION (line) = GST_BUFFER_DURATION (frame);
  GST_BUFFER_FLAG_SET (line, GST_BUFFER_FLAGS (frame) & GST_BUFFER_FLAG_DISCONT);
  self->lines++;
  return line;
}

static GstFlowReturn
gst_cvcl_json_enc_chain (GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
  GstCvclJsonEnc *self = GST_CVCL_JSON_ENC (parent);
  g_autoptr (GstBuffer) frame = buffer;
  g_autoptr (GError) error = NULL;

  if (self->info.width == 0)
    return GST_FLOW_NOT_NEGOTIATED;
  if (GST_BUFFER_FLAG_IS_SET (frame, GST_BUFFER_FLAG_GAP) && gst_buffer_get_size (frame) == 0)
    return GST_FLOW_OK;

  GstBuffer *line = encode (self, frame, &error);
  /* The push may block, and the frame's pool should not wait for it. */
  gst_clear_buffer (&frame);
  return line ? gst_pad_push (self->src, line) : cvcl_element_post_error (self, error);
}

static gboolean
set_caps (GstCvclJsonEnc *self, GstEvent *event)
{
  g_autoptr (GstCaps) json = gst_pad_get_pad_template_caps (self->src);
  GstCaps *caps;

  gst_event_parse_caps (event, &caps);
  gboolean understood = gst_video_info_from_caps (&self->info, caps);
  gst_event_unref (event);
  return understood &&
      (gst_pad_has_current_caps (self->src) ||
          gst_pad_push_event (self->src, gst_event_new_caps (json)));
}

static gboolean
gst_cvcl_json_enc_sink_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  GstCvclJsonEnc *self = GST_CVCL_JSON_ENC (parent);

  if (GST_EVENT_TYPE (event) == GST_EVENT_CAPS)
    return set_caps (self, event);
  if (GST_EVENT_TYPE (event) == GST_EVENT_SEGMENT)
    gst_event_copy_segment (event, &self->segment);
  return gst_pad_event_default (pad, parent, event);
}

/* Pixels are never read, so any layout will do, and a decoder need not repack its frames. */
static gboolean
gst_cvcl_json_enc_sink_query (GstPad *pad, GstObject *parent, GstQuery *query)
{
  if (GST_QUERY_TYPE (query) != GST_QUERY_ALLOCATION)
    return gst_pad_query_default (pad, parent, query);
  gst_query_add_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL);
  return TRUE;
}

static GstStateChangeReturn
gst_cvcl_json_enc_change_state (GstElement *element, GstStateChange transition)
{
  GstCvclJsonEnc *self = GST_CVCL_JSON_ENC (element);

  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED) {
    gst_video_info_init (&self->info);
    gst_segment_init (&self->segment, GST_FORMAT_UNDEFINED);
    self->lines = 0;
  }
  return GST_ELEMENT_CLASS (gst_cvcl_json_enc_parent_class)->change_state (element, transition);
}

static void
gst_cvcl_json_enc_class_init (GstCvclJsonEncClass *klass)
{
  GstElementClass *element_class = GST_ELEMENT_CLASS (klass);

  gst_element_class_set_static_metadata (element_class, "Results as JSON", "Encoder/Metadata",
      "Writes one line of JSON with the results of each frame", CVCL_AUTHOR);
  gst_element_class_add_static_pad_template (element_class, &sink_template);
  gst_element_class_add_static_pad_template (element_class, &src_template);
  cvcl_properties_install (klass, &table);
  element_class->change_state = gst_cvcl_json_enc_change_state;
}

static void
gst_cvcl_json_enc_init (GstCvclJsonEnc *self)
{
  GstPad *sink = gst_pad_new_from_static_template (&sink_template, "sink");

  gst_pad_set_chain_function (sink, gst_cvcl_json_enc_chain);
  gst_pad_set_event_function (sink, gst_cvcl_json_enc_sink_event);
  gst_pad_set_query_function (sink, gst_cvcl_json_enc_sink_query);
  gst_element_add_pad (GST_ELEMENT (self), sink);
  self->src = gst_pad_new_from_static_template (&src_template, "src");
  gst_pad_use_fixed_caps (self->src);
  gst_element_add_pad (GST_ELEMENT (self), self->src);
}
