#include "support/pictures.h"

#include <gst/app/gstappsink.h>
#include <string.h>

#include "frame/map.h"

TestImage *
test_image_new (gint width, gint height, guint8 value)
{
  TestImage *image = g_new (TestImage, 1);
  gsize size = (gsize) width * height;

  *image = (TestImage){ width, height, memset (g_malloc (size), value, size) };
  return image;
}

TestImage *
test_image_noise (gint width, gint height, guint32 seed)
{
  TestImage *image = test_image_new (width, height, 0);
  g_autoptr (GRand) random = g_rand_new_with_seed (seed);

  for (gsize i = 0; i < (gsize) width * height; i++)
    image->pixels[i] = g_rand_int (random) >> 24;
  return image;
}

static void
copy_rows (
    guint8 *to, gsize to_stride, const guint8 *from, gsize from_stride, gint width, gint rows)
{
  for (gint y = 0; y < rows; y++)
    memcpy (to + y * to_stride, from + y * from_stride, width);
}

/* Through RGB, so that grey files keep their bytes and colour ones follow the luma formula. */
TestImage *
test_image_load (const gchar *path)
{
  g_autoptr (GstSample) sample = test_frame_load (path, GST_VIDEO_FORMAT_RGB);
  GstVideoInfo info;
  GstVideoFrame frame;

  g_assert_true (gst_video_info_from_caps (&info, gst_sample_get_caps (sample)));
  g_assert_true (gst_video_frame_map (&frame, &info, gst_sample_get_buffer (sample), GST_MAP_READ));

  TestImage *image = test_image_new (info.width, info.height, 0);
  for (gsize y = 0; y < (gsize) info.height; y++) {
    const guint8 *rgb = (guint8 *) frame.data[0] + y * frame.info.stride[0];

    for (gint x = 0; x < info.width; x++, rgb += 3)
      image->pixels[y * info.width + x] =
          (9798 * rgb[0] + 19235 * rgb[1] + 3735 * rgb[2] + 16384) >> 15;
  }
  gst_video_frame_unmap (&frame);
  return image;
}

const gchar *
test_portrait_path (void)
{
  const gchar *path = g_getenv ("CVCL_PORTRAIT");

  return path ? path : "/usr/lib/python3/dist-packages/skimage/data/astronaut.png";
}

TestImage *
test_image_portrait (void)
{
  return test_image_load (test_portrait_path ());
}

TestImage *
test_image_tile (const TestImage *image, gint width, gint height)
{
  TestImage *tiled = test_image_new (width, height, 0);

  for (gint y = 0; y < height; y++)
    for (gint x = 0; x < width; x++)
      tiled->pixels[y * width + x] =
          image->pixels[y % image->height * image->width + x % image->width];
  return tiled;
}

TestImage *
test_image_crop (const TestImage *image, gint x, gint y, gint width, gint height)
{
  TestImage *part = test_image_new (width, height, 0);

  g_assert_true (x + width <= image->width && y + height <= image->height);
  copy_rows (part->pixels, width, image->pixels + (gsize) y * image->width + x, image->width, width,
      height);
  return part;
}

void
test_image_paste (TestImage *image, const TestImage *part, gint x, gint y)
{
  g_assert_true (x + part->width <= image->width && y + part->height <= image->height);
  copy_rows (image->pixels + (gsize) y * image->width + x, image->width, part->pixels, part->width,
      part->width, part->height);
}

void
test_image_free (TestImage *image)
{
  g_free (image->pixels);
  g_free (image);
}

static GstCaps *
frame_caps (GstVideoFormat format, gint width, gint height)
{
  GstVideoInfo info;

  gst_video_info_set_format (&info, format, width, height);
  info.fps_n = 30;
  return gst_video_info_to_caps (&info);
}

static GstSample *
lay_out (const TestImage *image, gint stride, gsize offset, gboolean with_meta)
{
  gsize size = offset + (gsize) stride * image->height;
  guint8 *bytes = memset (g_malloc (size), 0xa5, size);
  g_autoptr (GstBuffer) buffer = gst_buffer_new_wrapped (bytes, size);
  g_autoptr (GstCaps) caps = frame_caps (GST_VIDEO_FORMAT_GRAY8, image->width, image->height);

  copy_rows (bytes + offset, stride, image->pixels, image->width, image->width, image->height);
  if (with_meta)
    gst_buffer_add_video_meta_full (buffer, 0, GST_VIDEO_FORMAT_GRAY8, image->width, image->height,
        1, (gsize[GST_VIDEO_MAX_PLANES]){ offset }, (gint[GST_VIDEO_MAX_PLANES]){ stride });
  return gst_sample_new (buffer, caps, NULL, NULL);
}

GstSample *
test_image_to_frame (const TestImage *image)
{
  return lay_out (image, GST_ROUND_UP_4 (image->width), 0, FALSE);
}

GstSample *
test_image_to_padded_frame (const TestImage *image, gint stride, gsize offset)
{
  return lay_out (image, stride, offset, TRUE);
}

GstSample *
test_frame_load (const gchar *path, GstVideoFormat format)
{
  g_autofree gchar *description = g_strdup_printf ("filesrc name=file ! %s ! appsink name=sink",
      g_str_has_suffix (path, ".png") ? "pngdec" : "jpegdec");
  g_autoptr (GstElement) pipeline = gst_parse_launch (description, NULL);
  g_autoptr (GstElement) file = gst_bin_get_by_name (GST_BIN (pipeline), "file");
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");

  g_object_set (file, "location", path, NULL);
  if (gst_element_set_state (pipeline, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE)
    g_error ("cannot open %s", path);
  g_autoptr (GstSample) decoded =
      gst_app_sink_try_pull_sample (GST_APP_SINK (sink), 60 * GST_SECOND);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  if (!decoded)
    g_error ("cannot decode %s", path);
  return test_frame_convert (decoded, format);
}

GstSample *
test_frame_convert (GstSample *frame, GstVideoFormat format)
{
  GstVideoInfo from_info, to_info;
  GstVideoFrame from, to;

  g_assert_true (gst_video_info_from_caps (&from_info, gst_sample_get_caps (frame)));
  g_autoptr (GstCaps) caps = frame_caps (format, from_info.width, from_info.height);
  g_assert_true (gst_video_info_from_caps (&to_info, caps));
  to_info.fps_n = from_info.fps_n;
  to_info.fps_d = from_info.fps_d;

  g_autoptr (GstBuffer) buffer = gst_buffer_new_wrapped (g_malloc0 (to_info.size), to_info.size);
  GstVideoConverter *converter = gst_video_converter_new (&from_info, &to_info,
      gst_structure_new ("options", GST_VIDEO_CONVERTER_OPT_DITHER_METHOD,
          GST_TYPE_VIDEO_DITHER_METHOD, GST_VIDEO_DITHER_NONE, NULL));
  g_assert_true (
      gst_video_frame_map (&from, &from_info, gst_sample_get_buffer (frame), GST_MAP_READ));
  g_assert_true (gst_video_frame_map (&to, &to_info, buffer, GST_MAP_WRITE));
  gst_video_converter_frame (converter, &from, &to);
  gst_video_frame_unmap (&to);
  gst_video_frame_unmap (&from);
  gst_video_converter_free (converter);
  return gst_sample_new (buffer, caps, NULL, NULL);
}

GArray *
test_formats (void)
{
  g_auto (GStrv) words = g_strsplit_set (CVCL_VIDEO_FORMATS, "{, }", -1);
  GArray *formats = g_array_new (FALSE, FALSE, sizeof (GstVideoFormat));

  for (gchar **word = words; *word; word++) {
    GstVideoFormat format = gst_video_format_from_string (*word);

    if (**word)
      g_array_append_val (formats, format);
  }
  return formats;
}
