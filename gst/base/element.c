#include "base/element.h"

#include "base/context-sharing.h"
#include "gstcvclbufferpool.h"
#include "vision/detector/properties.h"

/* Ends the walk upstream in a pipeline with a loop or very many branches. */
#define MAX_PADS 1024

typedef struct {
  const gchar *device;
  guint interval;
} DeviceParams;

static const CvclProperty device_properties[] = {
  CVCL_PROP_STRING (DeviceParams, device, "device",
      "OpenCL device: auto, gpu, cpu, gpu:1, or part of a device's name (unset: GST_CVCL_DEVICE, "
      "else auto)",
      NULL, GST_PARAM_MUTABLE_READY),
  CVCL_PROP_UINT (DeviceParams, interval, "interval",
      "Analyse every Nth frame; the others pass without results", 1, G_MAXINT, 1, PLAYING),
};

static const CvclPropertyTable device_table =
    CVCL_PROPERTY_TABLE ("cvcldevice", DeviceParams, device_properties);

void
cvcl_element_class_install_device (gpointer element_class)
{
  cvcl_properties_install (element_class, &device_table);
  cvcl_element_class_install_device_name (element_class);
}

CvclBatch *
cvcl_element_open_device (gpointer element, GError **error)
{
  g_autoptr (CvclSettings) settings = cvcl_settings_get (element, &device_table);
  g_autoptr (GstCvclContext) context = cvcl_element_acquire_context (
      element, ((const DeviceParams *) settings->params)->device, error);

  return context ? cvcl_batch_new (context, error) : NULL;
}

guint
cvcl_element_get_interval (gpointer element)
{
  g_autoptr (CvclSettings) settings = cvcl_settings_get (element, &device_table);

  return ((const DeviceParams *) settings->params)->interval;
}

void
cvcl_element_class_add_video_pads (gpointer element_class, const gchar *description)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (description);

  gst_element_class_add_pad_template (
      element_class, gst_pad_template_new ("sink", GST_PAD_SINK, GST_PAD_ALWAYS, caps));
  if (!gst_element_class_get_pad_template (element_class, "src"))
    gst_element_class_add_pad_template (
        element_class, gst_pad_template_new ("src", GST_PAD_SRC, GST_PAD_ALWAYS, caps));
}

static void
queue_pad (const GValue *item, gpointer pads)
{
  g_queue_push_tail (pads, g_value_dup_object (item));
}

GPtrArray *
cvcl_pad_list_upstream (GstPad *pad)
{
  GPtrArray *elements = g_ptr_array_new_with_free_func (gst_object_unref);
  GQueue pads = G_QUEUE_INIT;

  g_queue_push_tail (&pads, gst_object_ref (pad));
  for (guint visited = 0; pads.length > 0 && visited < MAX_PADS; visited++) {
    g_autoptr (GstPad) sink = g_queue_pop_head (&pads);
    g_autoptr (GstPad) source = gst_pad_get_peer (sink);
    GstElement *element = source ? gst_pad_get_parent_element (source) : NULL;
    g_autoptr (GstIterator) inputs = source ? gst_pad_iterate_internal_links (source) : NULL;

    if (element)
      g_ptr_array_add (elements, element);
    if (inputs)
      gst_iterator_foreach (inputs, queue_pad, &pads);
  }
  g_queue_clear_full (&pads, gst_object_unref);
  return elements;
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

static gboolean
is_in (const GstCaps *caps, guint index, const gchar *memory)
{
  return gst_caps_features_contains (gst_caps_get_features (caps, index), memory);
}

static gboolean
is_ordinary (const GstCaps *caps, guint index)
{
  return !is_in (caps, index, "memory:CUDAMemory") && !is_in (caps, index, "memory:DMABuf") &&
      !is_in (caps, index, "memory:GLMemory");
}

/* A sink that takes any caps may hand the bytes to a reader that knows nothing of CUDA's strides.
 */
static gboolean
reads_blindly (GstPad *sink)
{
  g_autoptr (GstElement) element = gst_pad_get_parent_element (sink);
  GstElementFactory *factory = element ? gst_element_get_factory (element) : NULL;

  if (!factory || GST_IS_BIN (element) ||
      !GST_OBJECT_FLAG_IS_SET (element, GST_ELEMENT_FLAG_SINK) ||
      g_str_equal (GST_OBJECT_NAME (factory), "fakesink"))
    return FALSE;

  g_autoptr (GstCaps) wanted = gst_pad_query_caps (sink, NULL);
  return gst_caps_is_any (wanted);
}

static gboolean
leads_to_blind_reader (GstPad *pad)
{
  g_autoptr (GstCaps) video = gst_caps_from_string (CVCL_ANY_VIDEO_CAPS);
  GQueue pads = G_QUEUE_INIT;
  gboolean found = FALSE;

  g_queue_push_tail (&pads, gst_object_ref (pad));
  for (guint visited = 0; !found && pads.length > 0 && visited < MAX_PADS; visited++) {
    g_autoptr (GstPad) source = g_queue_pop_head (&pads);
    g_autoptr (GstCaps) gives = gst_pad_get_pad_template_caps (source);
    g_autoptr (GstPad) sink =
        gst_caps_can_intersect (gives, video) ? gst_pad_get_peer (source) : NULL;
    g_autoptr (GstIterator) outputs = sink ? gst_pad_iterate_internal_links (sink) : NULL;

    found = sink && reads_blindly (sink);
    if (outputs)
      gst_iterator_foreach (outputs, queue_pad, &pads);
  }
  g_queue_clear_full (&pads, gst_object_unref);
  return found;
}

void
cvcl_caps_query_choose_memory (GstQuery *query, GstPad *source)
{
  GstCaps *offered, *result;
  guint n_ordinary = 0;

  gst_query_parse_caps (query, &offered);
  gst_query_parse_caps_result (query, &result);
  for (guint i = 0; offered && result && i < gst_caps_get_size (result); i++)
    n_ordinary += is_ordinary (result, i);
  if (n_ordinary == 0 || n_ordinary == gst_caps_get_size (result))
    return;

  g_autoptr (GstCaps) chosen = gst_caps_copy (result);
  gboolean cuda = !leads_to_blind_reader (source);
  for (guint i = gst_caps_get_size (chosen); i-- > 0;)
    if (!is_ordinary (chosen, i) && !(cuda && is_in (chosen, i, "memory:CUDAMemory")))
      gst_caps_remove_structure (chosen, i);
  gst_query_set_caps_result (query, chosen);
}

void
cvcl_allocation_refuse_crop_meta (GstQuery *query)
{
  guint index;

  while (gst_query_find_allocation_meta (query, GST_VIDEO_CROP_META_API_TYPE, &index))
    gst_query_remove_nth_allocation_meta (query, index);
}

void
cvcl_allocation_offer_pool (GstQuery *query, GstElement *element)
{
  g_autoptr (GstCvclContext) context = cvcl_element_get_context (element);
  g_autoptr (GstBufferPool) first = NULL;
  guint first_size = 0, min = 0, max = 0;
  gboolean had_pools = gst_query_get_n_allocation_pools (query) > 0;
  GstCaps *caps;
  GstVideoInfo info;

  gst_query_parse_allocation (query, &caps, NULL);
  if (!context || !caps || !gst_video_info_from_caps (&info, caps) || !is_ordinary (caps, 0) ||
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
