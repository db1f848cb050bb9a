#include "base/element.h"

#include "gstcvclbufferpool.h"

void
cvcl_element_class_add_video_pads (gpointer element_class)
{
  static GstStaticPadTemplate sink = GST_STATIC_PAD_TEMPLATE (
      "sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS (CVCL_VIDEO_CAPS));
  static GstStaticPadTemplate src = GST_STATIC_PAD_TEMPLATE (
      "src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS (CVCL_VIDEO_CAPS));

  gst_element_class_add_static_pad_template (element_class, &sink);
  gst_element_class_add_static_pad_template (element_class, &src);
}

GstFlowReturn
cvcl_element_post_error (gpointer element, const GError *error)
{
  const struct {
    GQuark domain;
    gint code;
  } kinds[] = {
    [GST_CVCL_ERROR_NO_DEVICE] = { GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND },
    [GST_CVCL_ERROR_NOT_FOUND] = { GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND },
    [GST_CVCL_ERROR_BAD_FILE] = { GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_READ },
    [GST_CVCL_ERROR_SETTINGS] = { GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS },
    [GST_CVCL_ERROR_BAD_INPUT] = { GST_STREAM_ERROR, GST_STREAM_ERROR_FORMAT },
    [GST_CVCL_ERROR_LIMIT] = { GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NO_SPACE_LEFT },
    [GST_CVCL_ERROR_NO_MEMORY] = { GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NO_SPACE_LEFT },
    [GST_CVCL_ERROR_OPENCL] = { GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_FAILED },
  };
  gboolean ours = error->domain == GST_CVCL_ERROR;

  /* File names and drivers' logs need not be UTF-8, but a message must be. */
  gst_element_message_full (element, GST_MESSAGE_ERROR,
      ours ? kinds[error->code].domain : GST_CORE_ERROR,
      ours ? kinds[error->code].code : GST_CORE_ERROR_FAILED,
      g_utf8_make_valid (error->message, -1), NULL, __FILE__, GST_FUNCTION, __LINE__);
  return GST_FLOW_ERROR;
}

void
cvcl_allocation_refuse_crop_meta (GstQuery *query)
{
  guint index;

  while (gst_query_find_allocation_meta (query, GST_VIDEO_CROP_META_API_TYPE, &index))
    gst_query_remove_nth_allocation_meta (query, index);
}

void
cvcl_allocation_offer_pool (GstQuery *query, GstCvclContext *context)
{
  g_autoptr (GstBufferPool) first = NULL;
  guint first_size = 0, min = 0, max = 0;
  gboolean had_pools = gst_query_get_n_allocation_pools (query) > 0;
  GstCaps *caps;
  GstVideoInfo info;

  gst_query_parse_allocation (query, &caps, NULL);
  if (!caps || !gst_video_info_from_caps (&info, caps) ||
      MAX (info.width, info.height) > CVCL_MAX_FRAME_SIDE)
    return;
  if (had_pools)
    gst_query_parse_nth_allocation_pool (query, 0, &first, &first_size, &min, &max);

  g_autoptr (GstBufferPool) pool = gst_cvcl_buffer_pool_new (context);
  GstStructure *config = gst_buffer_pool_get_config (pool);
  gst_buffer_pool_config_set_params (config, caps, info.size, min, 0);
  if (!gst_buffer_pool_set_config (pool, config))
    return;

  /* Downstream's own pool stays on offer, and its minimum still counts. */
  if (had_pools)
    gst_query_set_nth_allocation_pool (query, 0, pool, info.size, min, 0);
  else
    gst_query_add_allocation_pool (query, pool, info.size, 0, 0);
  if (first && !GST_IS_CVCL_BUFFER_POOL (first))
    gst_query_add_allocation_pool (query, first, first_size, min, max);
}
