#include "match/upstream.h"

#include <string.h>

#include "base/gstcvclfilter.h"

/* A queue or QoS may drop the frames that a detector with an interval analysed. This many of its
 * intervals may pass before the first features arrive. */
#define PATIENCE 100

/* The longest `interval` among our elements that feed the pad. */
static guint
longest_interval (GstPad *pad)
{
  g_autoptr (GPtrArray) upstream = cvcl_pad_list_upstream (pad);
  guint longest = 1;

  for (guint i = 0; i < upstream->len; i++)
    if (GST_IS_CVCL_FILTER (upstream->pdata[i]) &&
        GST_CVCL_FILTER_GET_CLASS (upstream->pdata[i])->needs & CVCL_NEEDS_DEVICE)
      longest = MAX (longest, cvcl_element_get_interval (upstream->pdata[i]));
  return longest;
}

static gboolean
is_wanted (const gchar *detector, const gchar *wanted)
{
  return !wanted || !*wanted || g_str_equal (wanted, detector) ||
      (g_str_has_prefix (wanted, "cvcl") && g_str_equal (wanted + strlen ("cvcl"), detector));
}

/* `bare` found points without descriptors, and `other` is not the one wanted. Both are nullable. */
static gboolean
explain_absence (const CvclUpstream *self, const gchar *bare, const gchar *other, GError **error)
{
  if (bare)
    return cvcl_fail (error, SETTINGS,
        "The features of \"%s\" have no descriptors, so they cannot be matched. Set "
        "descriptor=brief on cvclharris, or descriptor=sift on cvclsift.",
        bare);
  if (other)
    return cvcl_fail (error, SETTINGS,
        "The frames carry no features of \"%s\", but some of \"%s\". Set detector to that, or "
        "unset it.",
        self->wanted, other);
  return cvcl_fail (error, SETTINGS,
      "The frames carry no features. Put %s, with nothing between them that crops or reshapes "
      "the frame.",
      self->described ? "cvclsift, or cvclharris descriptor=brief, before cvclmatch"
                      : "cvclharris or cvclsift before cvclflow");
}

void
cvcl_upstream_want (CvclUpstream *self, const gchar *detector, gboolean described)
{
  if (g_strcmp0 (detector, self->wanted) != 0) {
    cvcl_upstream_clear (self);
    self->wanted = g_strdup (detector);
  }
  self->described = described;
}

void
cvcl_upstream_clear (CvclUpstream *self)
{
  g_free (self->wanted);
  *self = (CvclUpstream){ 0 };
}

gboolean
cvcl_upstream_choose (CvclUpstream *self, GstPad *pad, GstBuffer *buffer,
    GstCvclFeatures **features, guint *index, GError **error)
{
  const gchar *bare = NULL, *other = NULL;
  GstCvclFeatures *each;

  *features = NULL;
  for (guint i = 0; (each = gst_buffer_get_cvcl_features (buffer, i)); i++) {
    g_autoptr (GstCvclFeatures) candidate = each;
    const gchar *detector = gst_cvcl_features_get_detector (candidate);

    if (!is_wanted (detector, self->wanted)) {
      other = detector;
    } else if (self->described && gst_cvcl_features_get_descriptor_length (candidate) == 0) {
      bare = detector;
    } else {
      g_clear_pointer (features, gst_cvcl_features_unref);
      *features = g_steal_pointer (&candidate);
      *index = i;
    }
  }

  if (*features) {
    self->detector = g_intern_string (gst_cvcl_features_get_detector (*features));
    return TRUE;
  }
  if (self->detector)
    return g_strcmp0 (bare, self->detector) != 0 || explain_absence (self, bare, other, error);
  return self->missed++ < (guint64) PATIENCE * (longest_interval (pad) - 1) ||
      explain_absence (self, bare, other, error);
}

gboolean
cvcl_upstream_get_metric (
    GstCvclFeatures *features, GstCvclNorm norm, CvclMetric *metric, GError **error)
{
  const GstStructure *settings = gst_cvcl_features_get_settings (features);
  gboolean bits = settings && gst_structure_has_name (settings, "cvclharris");

  *metric = (CvclMetric){ gst_cvcl_features_get_descriptor_type (features),
    gst_cvcl_features_get_descriptor_length (features), norm };
  if (!norm)
    metric->norm = bits ? GST_CVCL_NORM_HAMMING : GST_CVCL_NORM_L2;
  /* Only an application knows what its own descriptors mean. */
  if (!settings || bits == (metric->norm == GST_CVCL_NORM_HAMMING))
    return TRUE;
  return cvcl_fail (error, SETTINGS,
      "The descriptors of %s are %s, which this norm does not suit. Set norm to %s.",
      gst_structure_get_name (settings), bits ? "strings of bits" : "histograms",
      bits ? "auto or hamming" : "auto, l2 or l1");
}

/* Its value in the detector's `descriptor` property, or -1 for an application's features. */
static gint
descriptor_kind (GstCvclFeatures *features)
{
  const GstStructure *settings = gst_cvcl_features_get_settings (features);
  gint kind = -1;

  if (settings)
    gst_structure_get_int (settings, "descriptor", &kind);
  return kind;
}

gboolean
cvcl_upstream_alike (GstCvclFeatures *a, GstCvclFeatures *b)
{
  return g_str_equal (gst_cvcl_features_get_detector (a), gst_cvcl_features_get_detector (b)) &&
      gst_cvcl_features_get_descriptor_type (a) == gst_cvcl_features_get_descriptor_type (b) &&
      gst_cvcl_features_get_descriptor_length (a) == gst_cvcl_features_get_descriptor_length (b) &&
      descriptor_kind (a) == descriptor_kind (b);
}
