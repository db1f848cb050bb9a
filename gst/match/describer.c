#include "match/describer.h"

#include "base/gstcvclfilter.h"

struct CvclDescriber {
  GstElement *pipeline;
  GstElement *detector, *sink; /* the pipeline's */
  GstPad *input;
};

void
cvcl_describer_free (CvclDescriber *self)
{
  gst_element_set_state (self->pipeline, GST_STATE_NULL);
  gst_clear_object (&self->input);
  gst_object_unref (self->pipeline);
  g_free (self);
}

/* Settings may have come from another process, and so from another version. */
static gboolean
apply_settings (GstElement *detector, const GstStructure *settings)
{
  for (gint i = 0; i < gst_structure_n_fields (settings); i++) {
    const gchar *name = gst_structure_nth_field_name (settings, i);
    GParamSpec *spec = g_object_class_find_property (G_OBJECT_GET_CLASS (detector), name);
    g_auto (GValue) value = G_VALUE_INIT;

    if (!spec || spec->owner_type != G_OBJECT_TYPE (detector))
      return FALSE;
    g_value_init (&value, spec->value_type);
    if (!g_param_value_convert (spec, gst_structure_get_value (settings, name), &value, TRUE))
      return FALSE;
    g_object_set_property (G_OBJECT (detector), name, &value);
  }
  return TRUE;
}

/* Passes on the detector's own error, under the nearest of our codes. */
static void
take_error (CvclDescriber *self, GError **error)
{
  g_autoptr (GstBus) bus = gst_element_get_bus (self->pipeline);
  g_autoptr (GstMessage) message = gst_bus_pop_filtered (bus, GST_MESSAGE_ERROR);
  g_autoptr (GError) cause = NULL;

  if (message)
    gst_message_parse_error (message, &cause, NULL);
  g_set_error_literal (error, GST_CVCL_ERROR,
      g_error_matches (cause, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NO_SPACE_LEFT)
          ? GST_CVCL_ERROR_NO_MEMORY
          : GST_CVCL_ERROR_OPENCL,
      cause ? cause->message : "The detector gave no result.");
}

static GstElement *
add_element (CvclDescriber *self, const gchar *factory)
{
  GstElement *element = gst_element_factory_make (factory, NULL);

  if (element)
    gst_bin_add (GST_BIN (self->pipeline), element);
  return element;
}

CvclDescriber *
cvcl_describer_new (
    const GstStructure *settings, GstCvclContext *context, const gchar *device, GError **error)
{
  g_autoptr (CvclDescriber) self = g_new0 (CvclDescriber, 1);
  g_autoptr (GstContext) shared = gst_cvcl_context_to_gst_context (context);
  const gchar *factory = gst_structure_get_name (settings);

  self->pipeline = gst_object_ref_sink (gst_pipeline_new (NULL));
  self->detector = g_str_has_prefix (factory, "cvcl") ? add_element (self, factory) : NULL;
  self->sink = add_element (self, "fakesink");
  if (!self->sink || !GST_IS_CVCL_FILTER (self->detector) ||
      GST_CVCL_FILTER_GET_CLASS (self->detector)->ignores_pixels ||
      !apply_settings (self->detector, settings)) {
    g_set_error (error, GST_CVCL_ERROR, GST_CVCL_ERROR_SETTINGS,
        "Cannot run %s with the settings that the frame's features carry. Put the detector in "
        "this pipeline, before cvclmatch.",
        factory);
    return NULL;
  }

  g_object_set (self->detector, "device", device, NULL);
  g_object_set (self->sink, "async", FALSE, "sync", FALSE, NULL);
  gst_element_set_context (self->pipeline, shared);
  gst_element_link (self->detector, self->sink);
  if (gst_element_set_state (self->pipeline, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE) {
    take_error (self, error);
    return NULL;
  }
  self->input = gst_element_get_static_pad (self->detector, "sink");
  gst_pad_send_event (self->input, gst_event_new_stream_start ("references"));
  return g_steal_pointer (&self);
}

GstCvclFeatures *
cvcl_describer_run (CvclDescriber *self, GstSample *picture, GError **error)
{
  g_autoptr (GstSample) output = NULL;
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  gst_pad_send_event (self->input, gst_event_new_caps (gst_sample_get_caps (picture)));
  gst_pad_send_event (self->input, gst_event_new_segment (&segment));
  if (gst_pad_chain (self->input, gst_buffer_ref (gst_sample_get_buffer (picture))) == GST_FLOW_OK)
    g_object_get (self->sink, "last-sample", &output, NULL);

  GstCvclFeatures *features =
      output ? gst_buffer_get_cvcl_features (gst_sample_get_buffer (output), 0) : NULL;
  if (!features)
    take_error (self, error);
  return features;
}
