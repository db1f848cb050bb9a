#include "faults/clips.h"

#include <math.h>

#include "frame/map.h"

static const TestImage *
portrait (void)
{
  static TestImage *image;

  if (g_once_init_enter (&image))
    g_once_init_leave (&image, test_image_portrait ());
  return image;
}

/* The portrait at half size and repeated, with its face in the top left 64x64 pixels. */
static GstSample *
face_frame (Clip clip, gint index)
{
  const TestImage *whole = portrait ();
  g_autoptr (TestImage) image = test_image_new (clip.width, clip.height, 0);

  for (gint y = 0; y < clip.height && !clip.blank; y++) {
    for (gint x = 0; x < clip.width; x++) {
      const guint8 *from = whole->pixels + (2 * y + 50) % whole->height * whole->width +
          (2 * (x + index) + 160) % whole->width;

      image->pixels[y * clip.width + x] =
          (from[0] + from[1] + from[whole->width] + from[whole->width + 1]) / 4;
    }
  }
  return test_image_to_frame (image);
}

static GstSample *
depth_frame (Clip clip, gint index)
{
  GstVideoInfo info;

  gst_video_info_set_format (&info, GST_VIDEO_FORMAT_GRAY16_LE, clip.width, clip.height);
  info.fps_n = 30;

  guint8 *bytes = g_malloc0 (info.size);
  for (gsize y = 0; y < (gsize) clip.height && !clip.blank; y++) {
    for (gsize x = 0; x < (gsize) clip.width; x++) {
      gdouble across = (x + 0.5 * index) / clip.width, down = (gdouble) y / clip.width;

      GST_WRITE_UINT16_LE (bytes + y * info.stride[0] + 2 * x,
          (guint16) (1500 + 120 * sin (9 * across) + 120 * cos (11 * down) + 200 * across));
    }
  }

  g_autoptr (GstBuffer) buffer = gst_buffer_new_wrapped (bytes, info.size);
  g_autoptr (GstCaps) caps = gst_video_info_to_caps (&info);
  return gst_sample_new (buffer, caps, NULL, NULL);
}

static void
copy_pixels (GstBuffer *buffer, GstSample *frame)
{
  GstVideoInfo info;
  GstVideoFrame from, to;

  g_assert_true (gst_video_info_from_caps (&info, gst_sample_get_caps (frame)));
  g_assert_true (cvcl_frame_map (&from, &info, gst_sample_get_buffer (frame), GST_MAP_READ, NULL));
  g_assert_true (cvcl_frame_map (&to, &info, buffer, GST_MAP_WRITE, NULL));
  test_copy_pixels (to, from);
  gst_video_frame_unmap (&to);
  gst_video_frame_unmap (&from);
}

static GstBuffer *
lay_out (GstSample *packed, Clip clip)
{
  GstVideoInfo info;
  gsize size = 0;

  if (!clip.padding && !clip.offset && !clip.bottom_up)
    return gst_buffer_ref (gst_sample_get_buffer (packed));
  g_assert_true (gst_video_info_from_caps (&info, gst_sample_get_caps (packed)));
  for (guint plane = 0; plane < GST_VIDEO_INFO_N_PLANES (&info); plane++) {
    gsize stride = info.stride[plane] + clip.padding;
    gsize rows = GST_VIDEO_INFO_COMP_HEIGHT (&info, plane);

    info.offset[plane] = size + clip.offset + (clip.bottom_up ? (rows - 1) * stride : 0);
    info.stride[plane] = clip.bottom_up ? -(gint) stride : (gint) stride;
    size += clip.offset + rows * stride;
  }

  GstBuffer *buffer = gst_buffer_new_wrapped (memset (g_malloc (size), 0xa5, size), size);
  gst_buffer_add_video_meta_full (buffer, 0, GST_VIDEO_INFO_FORMAT (&info), info.width, info.height,
      GST_VIDEO_INFO_N_PLANES (&info), info.offset, info.stride);
  copy_pixels (buffer, packed);
  return buffer;
}

GstSample *
clip_frame (const Subject *subject, Clip clip, guint index)
{
  gboolean depth = (subject->traits & SUBJECT_DEPTH) != 0;

  clip.width = clip.width ? clip.width : 96;
  clip.height = clip.height ? clip.height : 72;
  if (!clip.format)
    clip.format = depth ? GST_VIDEO_FORMAT_GRAY16_LE : GST_VIDEO_FORMAT_I420;

  g_autoptr (GstSample) drawn = (depth ? depth_frame : face_frame) (clip, index % CLIP_FRAMES);
  g_autoptr (GstSample) packed = test_frame_convert (drawn, clip.format);
  g_autoptr (GstBuffer) buffer = lay_out (packed, clip);
  g_autofree gchar *usual = gst_caps_to_string (gst_sample_get_caps (packed));
  g_autofree gchar *text = g_strjoin (",", usual, clip.caps, NULL);
  g_autoptr (GstCaps) caps = gst_caps_from_string (text);

  return gst_sample_new (buffer, caps, NULL, NULL);
}

static GstPadProbeReturn
paint (GstPad *pad, GstPadProbeInfo *info, gpointer data)
{
  GPtrArray *frames = data;

  copy_pixels (info->data, frames->pdata[GST_BUFFER_OFFSET (info->data) % CLIP_FRAMES]);
  return GST_PAD_PROBE_OK;
}

GstElement *
clip_camera (const Subject *subject, Clip clip, const gchar *properties)
{
  g_autofree gchar *description =
      g_strdup_printf ("videotestsrc pattern=black %s ! capsfilter name=caps", properties);
  GstElement *camera = gst_parse_bin_from_description (description, TRUE, NULL);
  g_autoptr (GstElement) filter = gst_bin_get_by_name (GST_BIN (camera), "caps");
  GPtrArray *frames = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_sample_unref);

  for (guint i = 0; i < CLIP_FRAMES; i++)
    g_ptr_array_add (frames, clip_frame (subject, clip, i));
  g_object_set (filter, "caps", gst_sample_get_caps (frames->pdata[0]), NULL);
  gst_pad_add_probe (filter->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, paint, frames,
      (GDestroyNotify) g_ptr_array_unref);
  return camera;
}

guint32
clip_checksum (GstCaps *caps, GstBuffer *buffer)
{
  GstVideoInfo info;
  GstVideoFrame frame;
  guint32 sum = 1;

  g_assert_true (gst_video_info_from_caps (&info, caps));
  if (!cvcl_frame_map (&frame, &info, buffer, GST_MAP_READ, NULL))
    return 0;
  for (guint c = 0; c < GST_VIDEO_FRAME_N_COMPONENTS (&frame); c++) {
    /* gst_video_frame_copy() leaves out the last chroma of an odd row of packed 4:2:2. */
    gint width = info.width >> info.finfo->w_sub[c];

    for (gssize y = 0; y < GST_VIDEO_FRAME_COMP_HEIGHT (&frame, c); y++) {
      const guint8 *value =
          GST_VIDEO_FRAME_COMP_DATA (&frame, c) + y * GST_VIDEO_FRAME_COMP_STRIDE (&frame, c);

      for (gint x = 0; x < width; x++) {
        sum = sum * 65599 + (info.finfo->bits > 8 ? value[0] | value[1] << 8 : *value);
        value += GST_VIDEO_FRAME_COMP_PSTRIDE (&frame, c);
      }
    }
  }
  gst_video_frame_unmap (&frame);
  return sum;
}
