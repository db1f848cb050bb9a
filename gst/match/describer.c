#include "match/describer.h"

#include "cl/errors.h"

/* Settings may have come from another process, and so from another version. */
static gboolean
apply_settings (GstCvclDetector *detector, const GstStructure *settings)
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

GstCvclDetector *
cvcl_describer_new (const GstStructure *settings, GstCvclContext *context, GError **error)
{
  g_autoptr (GstCvclDetector) detector = gst_structure_has_name (settings, "cvclsift")
      ? gst_cvcl_sift_detector_new ()
      : gst_structure_has_name (settings, "cvclharris") ? gst_cvcl_harris_detector_new ()
                                                        : NULL;

  if (detector && apply_settings (detector, settings))
    return gst_cvcl_detector_prepare (detector, context, error) ? g_steal_pointer (&detector)
                                                                : NULL;
  g_set_error (error, GST_CVCL_ERROR, GST_CVCL_ERROR_SETTINGS,
      "Cannot run %s with the settings that the frame's features carry. Put the detector in this "
      "pipeline, before cvclmatch.",
      gst_structure_get_name (settings));
  return NULL;
}
