/* cvclredact: hides the regions that a detector found, and fails closed when there is no result.
 *
 *   gst-launch-1.0 v4l2src ! decodebin ! cvclfacedetect ! cvcltrack ! cvclredact ! \
 *       videoconvert ! autovideosink
 */
#include "draw/hide.h"
#include "elements.h"
#include "output/gstcvclconsumer.h"
#include "output/held-regions.h"

typedef enum {
  UNANALYSED_HOLD,
  UNANALYSED_FILL,
  UNANALYSED_PASS,
} Unanalysed;

typedef struct {
  CvclHideMethod method;
  gdouble margin;
  const gchar *label;
  Unanalysed unanalysed;
} Params;

static const GEnumValue method_values[] = {
  { CVCL_HIDE_PIXELATE, "Four cells across", "pixelate" },
  { CVCL_HIDE_BLUR, "A Gaussian blur whose sigma is an eighth of the width", "blur" },
  { CVCL_HIDE_FILL, "Black", "fill" },
  { 0 },
};

static const GEnumValue unanalysed_values[] = {
  { UNANALYSED_HOLD, "Hide the last regions, or the whole frame until there is a result", "hold" },
  { UNANALYSED_FILL, "Hide the whole frame", "fill" },
  { UNANALYSED_PASS, "Hide nothing; for detectors whose empty frames carry no meta", "pass" },
  { 0 },
};

#define PLAYING GST_PARAM_MUTABLE_PLAYING

static const CvclProperty properties[] = {
  CVCL_PROP_ENUM (Params, method, "method", "How to hide a region", "GstCvclRedactMethod",
      method_values, CVCL_HIDE_PIXELATE, PLAYING),
  CVCL_PROP_DOUBLE (Params, margin, "margin",
      "How much more to hide on each side, as a share of the box", 0, 10, 0.2, PLAYING),
  CVCL_PROP_STRING (
      Params, label, "label", "Hide only regions with this label (unset: all)", NULL, PLAYING),
  CVCL_PROP_ENUM (Params, unanalysed, "unanalysed", "What to do with a frame that has no result",
      "GstCvclRedactUnanalysed", unanalysed_values, UNANALYSED_HOLD, PLAYING),
};

static const CvclPropertyTable table = CVCL_PROPERTY_TABLE ("cvclredact", Params, properties);

G_DECLARE_FINAL_TYPE (GstCvclRedact, gst_cvcl_redact, GST, CVCL_REDACT, GstCvclConsumer)

struct _GstCvclRedact {
  GstCvclConsumer parent;
  CvclHeldRegions *regions;
  gboolean warned;
};

G_DEFINE_TYPE (GstCvclRedact, gst_cvcl_redact, GST_TYPE_CVCL_CONSUMER)
GST_ELEMENT_REGISTER_DEFINE (cvclredact, "cvclredact", GST_RANK_NONE, gst_cvcl_redact_get_type ())

static void
gst_cvcl_redact_reset (GstCvclConsumer *consumer)
{
  GstCvclRedact *self = GST_CVCL_REDACT (consumer);

  g_clear_pointer (&self->regions, cvcl_held_regions_free);
  self->warned = FALSE;
}

static void
warn_of_no_result (GstCvclRedact *self, const gchar *label)
{
  g_autofree gchar *name = g_utf8_make_valid (label ? label : "any label", -1);

  gst_element_message_full (GST_ELEMENT (self), GST_MESSAGE_WARNING, GST_STREAM_ERROR,
      GST_STREAM_ERROR_FAILED,
      g_strdup_printf ("No result for %s has arrived, so whole frames are hidden. Put a detector "
                       "upstream, with no crop, flip or change of aspect after it. For a detector "
                       "whose empty frames carry no meta, set unanalysed=pass.",
          name),
      NULL, __FILE__, GST_FUNCTION, __LINE__);
  self->warned = TRUE;
}

static void
hide_boxes (GstVideoFrame *frame, const GArray *boxes, const Params *params)
{
  for (guint i = 0; i < boxes->len; i++) {
    const GstCvclObject *box = &g_array_index (boxes, GstCvclObject, i);
    gdouble across = box->width * params->margin, down = box->height * params->margin;

    cvcl_hide (frame, box->x - across, box->y - down, box->width + 2 * across,
        box->height + 2 * down, params->method);
  }
}

static gboolean
gst_cvcl_redact_consume (GstCvclConsumer *consumer, GstBuffer *buffer, const GstVideoInfo *info,
    gconstpointer data, GError **error)
{
  GstCvclRedact *self = GST_CVCL_REDACT (consumer);
  const Params *params = data;
  const gchar *label = params->label && *params->label ? params->label : NULL;
  gboolean hold = params->unanalysed == UNANALYSED_HOLD;
  GstVideoFrame frame;

  if (self->regions && g_strcmp0 (label, cvcl_held_regions_get_label (self->regions)) != 0)
    gst_cvcl_redact_reset (consumer);
  if (!self->regions)
    self->regions = cvcl_held_regions_new (label);

  CvclRegionsState state = cvcl_held_regions_update (self->regions, buffer);
  g_autoptr (GArray) boxes = cvcl_held_regions_list (self->regions, hold);
  gboolean whole = hold ? state == CVCL_REGIONS_UNKNOWN
                        : params->unanalysed == UNANALYSED_FILL && state != CVCL_REGIONS_CURRENT;

  if (whole && hold && !self->warned)
    warn_of_no_result (self, label);
  if (!whole && boxes->len == 0)
    return TRUE;
  if (!cvcl_frame_map (&frame, info, buffer, GST_MAP_READWRITE, error))
    return FALSE;
  if (whole)
    cvcl_hide (&frame, 0, 0, frame.info.width, frame.info.height, CVCL_HIDE_FILL);
  else
    hide_boxes (&frame, boxes, params);
  gst_video_frame_unmap (&frame);
  return TRUE;
}

static void
gst_cvcl_redact_class_init (GstCvclRedactClass *klass)
{
  GstCvclConsumerClass *consumer_class = GST_CVCL_CONSUMER_CLASS (klass);

  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "Region redaction",
      "Filter/Effect/Video", "Pixelates, blurs or fills detected regions", CVCL_AUTHOR);
  gst_cvcl_consumer_class_set_properties (consumer_class, &table);
  consumer_class->consume = gst_cvcl_redact_consume;
  consumer_class->reset = gst_cvcl_redact_reset;
}

static void
gst_cvcl_redact_init (GstCvclRedact *self)
{
}
