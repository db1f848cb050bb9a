#include "match/picture.h"

#include <gst/base/gsttypefindhelper.h>
#include <gst/tag/tag.h>
#include <stdio.h>
#include <string.h>

#include "frame/map.h"

/* Enough for a file's type, and for a JPEG's Exif segment. */
#define HEAD_SIZE (1 << 17)
#define MAX_BLOCK (1U << 28)
#define DECODE_SECONDS 60

static GBytes *
read_head (const gchar *path)
{
  guint8 *head = g_malloc (HEAD_SIZE);
  FILE *file = fopen (path, "rbe");
  gsize size = file ? fread (head, 1, HEAD_SIZE, file) : 0;

  if (file)
    fclose (file);
  return g_bytes_new_take (head, size);
}

static gboolean
is_picture_type (const GstCaps *caps)
{
  return caps && gst_caps_get_size (caps) > 0 &&
      g_str_has_prefix (gst_structure_get_name (gst_caps_get_structure (caps, 0)), "image/");
}

/* So that a damaged picture is reported, not passed over. */
static gboolean
has_picture_extension (const gchar *path)
{
  const gchar *dot = strrchr (path, '.');
  g_autofree gchar *extension = g_ascii_strdown (dot ? dot + 1 : "", -1);
  GList *finders = gst_type_find_factory_get_list ();
  gboolean known = FALSE;

  for (GList *link = finders; link && !known; link = link->next) {
    const gchar *const *extensions = gst_type_find_factory_get_extensions (link->data);

    known = is_picture_type (gst_type_find_factory_get_caps (link->data)) && extensions &&
        g_strv_contains (extensions, extension);
  }
  gst_plugin_feature_list_free (finders);
  return known;
}

gboolean
cvcl_picture_recognise (const gchar *path)
{
  if (has_picture_extension (path))
    return TRUE;

  g_autoptr (GBytes) head = read_head (path);
  GstTypeFindProbability certainty = GST_TYPE_FIND_NONE;
  gsize size;
  const guint8 *data = g_bytes_get_data (head, &size);
  g_autoptr (GstCaps) type =
      size > 0 ? gst_type_find_helper_for_data (NULL, data, size, &certainty) : NULL;
  return is_picture_type (type) && certainty >= GST_TYPE_FIND_LIKELY;
}

static gboolean
has_at (const guint8 *data, gsize size, gsize offset, const gchar text[4])
{
  return offset + 4 <= size && memcmp (data + offset, text, 4) == 0;
}

static gboolean
is_tiff (const guint8 *data, gsize size)
{
  return has_at (data, size, 0, "II*") || has_at (data, size, 0, "MM\0*");
}

/* Where a file's Exif starts, which has the form of a TIFF file; `size` or more if it has none. */
static gsize
find_exif (const guint8 *data, gsize size)
{
  static const gchar marker[] = "Exif\0";
  gboolean png = has_at (data, size, 0, "\x89PNG");
  gsize at = png ? 8 : 12;

  if (is_tiff (data, size))
    return 0;
  if (!png && !has_at (data, size, 8, "WEBP")) {
    const guint8 *found = memmem (data, MIN (size, HEAD_SIZE), marker, sizeof marker);

    return found ? found - data + sizeof marker : size;
  }
  /* The chunk may follow the pixels, and some writers begin it with JPEG's marker. */
  while (at + 8 <= size && !has_at (data, size, at + (png ? 4 : 0), png ? "eXIf" : "EXIF")) {
    guint32 length;

    memcpy (&length, data + at + (png ? 0 : 4), sizeof length);
    at += png ? 12 + (gsize) GUINT32_FROM_BE (length)
              : 8 + GST_ROUND_UP_2 ((gsize) GUINT32_FROM_LE (length));
  }
  return at + 8 + (has_at (data, size, at + 8, marker) ? sizeof marker : 0);
}

/* decodebin leaves a photo's Exif unread. */
static GstVideoOrientationMethod
find_orientation (const guint8 *data, gsize size)
{
  GstVideoOrientationMethod method = GST_VIDEO_ORIENTATION_AUTO;
  gsize at = size > 0 ? find_exif (data, size) : 0;

  if (at < size) {
    g_autoptr (GstBuffer) tiff = gst_buffer_new_wrapped_full (
        GST_MEMORY_FLAG_READONLY, (gpointer) data, size, at, size - at, NULL, NULL);
    g_autoptr (GstTagList) tags = gst_tag_list_from_exif_buffer_with_tiff_header (tiff);

    if (tags)
      gst_video_orientation_from_tag (tags, &method);
  }
  return method;
}

/* Through libtiff, gdkpixbufdec mirrors a TIFF as its orientation says, but never transposes it. */
static void
allow_for_libtiff (GstBin *decoder, GstElement *added, gpointer flipper)
{
  static const GstVideoOrientationMethod rest[GST_VIDEO_ORIENTATION_CUSTOM] = {
    [GST_VIDEO_ORIENTATION_90R] = GST_VIDEO_ORIENTATION_UR_LL,
    [GST_VIDEO_ORIENTATION_90L] = GST_VIDEO_ORIENTATION_UR_LL,
    [GST_VIDEO_ORIENTATION_UL_LR] = GST_VIDEO_ORIENTATION_UL_LR,
    [GST_VIDEO_ORIENTATION_UR_LL] = GST_VIDEO_ORIENTATION_UL_LR,
  };
  GstVideoOrientationMethod method;

  g_object_get (flipper, "video-direction", &method, NULL);
  if (g_str_equal (G_OBJECT_TYPE_NAME (added), "GstGdkPixbufDec"))
    g_object_set (flipper, "video-direction", rest[method], NULL);
}

static void
turn_upright (const gchar *path, GstElement *decoder, GstElement *flipper)
{
  g_autoptr (GMappedFile) file = g_mapped_file_new (path, FALSE, NULL);
  const guint8 *data = file ? (const guint8 *) g_mapped_file_get_contents (file) : NULL;
  gsize size = data ? g_mapped_file_get_length (file) : 0;

  g_object_set (flipper, "video-direction", find_orientation (data, size), NULL);
  if (is_tiff (data, size))
    g_signal_connect (decoder, "element-added", G_CALLBACK (allow_for_libtiff), flipper);
}

/* Stops an unusable picture as soon as its header is read, before any pixel is. */
static GstPadProbeReturn
refuse_unusable (GstPad *pad, GstPadProbeInfo *probe, gpointer data)
{
  GstEvent *event = GST_PAD_PROBE_INFO_EVENT (probe);
  gint width = 0, height = 0;
  GstCaps *caps;

  if (GST_EVENT_TYPE (event) != GST_EVENT_CAPS)
    return GST_PAD_PROBE_OK;
  gst_event_parse_caps (event, &caps);

  const GstStructure *fields = gst_caps_get_structure (caps, 0);
  gst_structure_get_int (fields, "width", &width);
  gst_structure_get_int (fields, "height", &height);
  if (MAX (width, height) > CVCL_MAX_FRAME_SIDE) {
    GST_ELEMENT_ERROR (GST_PAD_PARENT (pad), RESOURCE, NO_SPACE_LEFT,
        ("It measures %dx%d, past the limit of %d a side.", width, height, CVCL_MAX_FRAME_SIDE),
        (NULL));
  } else if (g_strcmp0 (gst_structure_get_string (fields, "format"), "ARGB64") == 0) {
    /* GStreamer 1.22 gives 16-bit colour PNG this format, with the channels in another order. */
    GST_ELEMENT_ERROR (
        GST_PAD_PARENT (pad), STREAM, FORMAT, ("This version misreads 16-bit colour."), (NULL));
  } else {
    return GST_PAD_PROBE_OK;
  }
  gst_event_unref (event);
  GST_PAD_PROBE_INFO_FLOW_RETURN (probe) = GST_FLOW_NOT_NEGOTIATED;
  return GST_PAD_PROBE_HANDLED;
}

static void
link_video (GstElement *decoder, GstPad *pad, gpointer next)
{
  g_autoptr (GstPad) sink = gst_element_get_static_pad (next, "sink");

  if (!gst_pad_is_linked (sink))
    gst_pad_link (pad, sink);
}

enum {
  SOURCE,
  QUEUE,
  DECODER,
  CONVERTER,
  FLIPPER,
  SINK,
  N_ELEMENTS
};

static gboolean
build_decoder (GstElement *pipeline, const gchar *path, GstElement **chain, GError **error)
{
  static const gchar *const factories[N_ELEMENTS] = { "filesrc", "queue", "decodebin",
    "videoconvert", "videoflip", "fakesink" };

  for (gint i = 0; i < N_ELEMENTS; i++) {
    chain[i] = gst_element_factory_make (factories[i], NULL);
    if (!chain[i])
      return cvcl_fail (error, NOT_FOUND,
          "Reading a reference needs the element %s. Install GStreamer's base and good plugins.",
          factories[i]);
    gst_bin_add (GST_BIN (pipeline), chain[i]);
  }
  /* Some decoders, such as those of BMP and TIFF, need the whole file in one buffer. The queue
   * keeps decodebin from pulling it in pieces. */
  g_object_set (chain[SOURCE], "location", path, "blocksize", MAX_BLOCK, NULL);
  turn_upright (path, chain[DECODER], chain[FLIPPER]);
  g_signal_connect (chain[DECODER], "pad-added", G_CALLBACK (link_video), chain[CONVERTER]);
  gst_element_link_many (chain[SOURCE], chain[QUEUE], chain[DECODER], NULL);
  gst_element_link_many (chain[CONVERTER], chain[FLIPPER], chain[SINK], NULL);

  g_autoptr (GstPad) decoded = gst_element_get_static_pad (chain[CONVERTER], "sink");
  gst_pad_add_probe (decoded, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, refuse_unusable, NULL, NULL);
  return TRUE;
}

static void
explain_failure (const gchar *path, GstMessage *message, GError **error)
{
  g_autoptr (GError) cause = NULL;

  if (message && GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR)
    gst_message_parse_error (message, &cause, NULL);
  if (cause && g_error_matches (cause, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NO_SPACE_LEFT))
    g_set_error (error, GST_CVCL_ERROR, GST_CVCL_ERROR_LIMIT,
        "The reference %s is too large. %s Scale it down.", path, cause->message);
  else
    g_set_error (error, GST_CVCL_ERROR, GST_CVCL_ERROR_BAD_FILE,
        "Cannot decode the reference %s. Save it as an 8-bit RGB PNG or JPEG, or install a "
        "GStreamer decoder for its format. GStreamer says: %s",
        path, cause ? cause->message : "no usable picture came out.");
}

static GstSample *
decode (const gchar *path, GError **error)
{
  g_autoptr (GstElement) pipeline = gst_object_ref_sink (gst_pipeline_new (NULL));
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
  GstElement *chain[N_ELEMENTS];
  GstSample *sample = NULL;

  if (!build_decoder (pipeline, path, chain, error))
    return NULL;

  gboolean started = gst_element_set_state (pipeline, GST_STATE_PAUSED) != GST_STATE_CHANGE_FAILURE;
  g_autoptr (GstMessage) message = gst_bus_timed_pop_filtered (
      bus, started ? DECODE_SECONDS * GST_SECOND : 0, GST_MESSAGE_ASYNC_DONE | GST_MESSAGE_ERROR);
  if (message && GST_MESSAGE_TYPE (message) == GST_MESSAGE_ASYNC_DONE)
    g_object_get (chain[SINK], "last-sample", &sample, NULL);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  if (!sample)
    explain_failure (path, message, error);
  return sample;
}

/* Transparent pixels hold any colour, often that of the logo itself. They become white, or black
 * behind a light picture. */
static void
flatten (guint8 *rgba, gsize size)
{
  guint64 light = 0, cover = 0;

  for (const guint8 *p = rgba; p < rgba + size; p += 4) {
    light += (guint64) (p[0] + 2 * p[1] + p[2]) * p[3];
    cover += (guint64) 4 * p[3];
  }

  guint ground = light > 192 * cover ? 0 : 255;
  for (guint8 *p = rgba; p < rgba + size; p += 4)
    for (gint c = 0; c < 3; c++)
      p[c] = (p[c] * p[3] + ground * (255 - p[3]) + 127) / 255;
}

static GstSample *
to_rgb (GstVideoFrame *from, gint max_side)
{
  gint side = MAX (from->info.width, from->info.height);
  GstVideoInfo info;
  GstVideoFrame to;

  gst_video_info_set_format (&info, GST_VIDEO_FORMAT_RGBA,
      MAX (1, gst_util_uint64_scale_int_round (from->info.width, MIN (side, max_side), side)),
      MAX (1, gst_util_uint64_scale_int_round (from->info.height, MIN (side, max_side), side)));
  info.fps_n = from->info.fps_n;
  info.fps_d = from->info.fps_d;
  info.interlace_mode = from->info.interlace_mode;

  g_autoptr (GstBuffer) buffer = gst_buffer_new_allocate (NULL, info.size, NULL);
  g_autoptr (GstCaps) caps = gst_video_info_to_caps (&info);
  GstVideoConverter *converter = gst_video_converter_new (&from->info, &info, NULL);
  gst_video_frame_map (&to, &info, buffer, GST_MAP_READWRITE);
  gst_video_converter_frame (converter, from, &to);
  if (GST_VIDEO_INFO_HAS_ALPHA (&from->info))
    flatten (GST_VIDEO_FRAME_PLANE_DATA (&to, 0), info.size);
  gst_video_frame_unmap (&to);
  gst_video_converter_free (converter);
  return gst_sample_new (buffer, caps, NULL, NULL);
}

GstSample *
cvcl_picture_load (const gchar *path, gint max_side, gint *width, gint *height, GError **error)
{
  g_autoptr (GstSample) decoded = decode (path, error);
  GstVideoInfo info;
  GstVideoFrame frame;

  if (!decoded)
    return NULL;
  if (!gst_video_info_from_caps (&info, gst_sample_get_caps (decoded)) ||
      !gst_video_frame_map (&frame, &info, gst_sample_get_buffer (decoded), GST_MAP_READ)) {
    explain_failure (path, NULL, error);
    return NULL;
  }

  GstSample *picture = to_rgb (&frame, max_side);
  gst_video_frame_unmap (&frame);
  *width = info.width;
  *height = info.height;
  return picture;
}
