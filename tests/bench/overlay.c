/* Rows for the elements that consume results, on made-up results in a 1080p frame. */
#include <cairo.h>
#include <math.h>

#include "bench/bench.h"

#define WIDTH 1920
#define HEIGHT 1080

typedef struct {
  const gchar *row, *element, *format;
  guint n_boxes, box_side, n_points;
} Case;

typedef struct {
  TestRig *rig;
  GstSample *frame;
  GstCvclObjects *objects;
  GstCvclFeatures *features;
  GstBuffer *buffer;
} Feed;

/* On a grid that fills the frame. */
static GstCvclObjects *
make_boxes (guint n, guint side)
{
  g_autofree GstCvclObject *boxes = g_new0 (GstCvclObject, n);
  guint columns = (guint) ceil (sqrt ((gdouble) n * WIDTH / HEIGHT));

  for (guint i = 0; i < n; i++) {
    guint row = i / columns, left = i % columns * WIDTH / columns + side / 4;

    boxes[i] = (GstCvclObject){ .label = "face",
      .x = (gint) left,
      .y = (gint) (row * WIDTH / columns + side / 4),
      .width = (gint) side,
      .height = (gint) side };
  }
  return gst_cvcl_objects_new ("face", boxes, n);
}

/* As in a scale space, there are a quarter as many points of twice the size. */
static GstCvclFeatures *
make_points (guint n)
{
  GstCvclPoint *points = g_new (GstCvclPoint, n);
  g_autoptr (GBytes) bytes = g_bytes_new_take (points, n * sizeof *points);
  g_autoptr (GRand) random = g_rand_new_with_seed (1);

  for (guint i = 0; i < n; i++) {
    points[i].x = g_rand_double_range (random, 0, WIDTH);
    points[i].y = g_rand_double_range (random, 0, HEIGHT);
    points[i].size = 2 / sqrt (g_rand_double_range (random, 1e-4, 1));
    points[i].angle = g_rand_double_range (random, 0, 360);
    points[i].response = g_rand_double_range (random, 0.01, 0.1);
  }
  return gst_cvcl_features_new ("sift", bytes, GST_CVCL_DESCRIPTOR_TYPE_UINT8, 0, NULL, NULL);
}

static void
prepare (gpointer data)
{
  Feed *feed = data;

  gst_clear_buffer (&feed->buffer);
  feed->buffer = gst_buffer_copy_deep (gst_sample_get_buffer (feed->frame));
  gst_buffer_add_cvcl_objects_meta (feed->buffer, feed->objects);
  gst_buffer_add_cvcl_features_meta (feed->buffer, feed->features);
}

static void
push (gpointer data)
{
  Feed *feed = data;

  feed->buffer = test_rig_push_buffer (feed->rig, feed->buffer, NULL);
}

static void
stroke_with_cairo (gpointer data)
{
  Feed *feed = data;
  guint n;
  const GstCvclPoint *points = gst_cvcl_features_get_points (feed->features, &n);
  GstMapInfo map;

  g_assert_true (gst_buffer_map (feed->buffer, &map, GST_MAP_WRITE));
  cairo_surface_t *surface =
      cairo_image_surface_create_for_data (map.data, CAIRO_FORMAT_RGB24, WIDTH, HEIGHT, 4 * WIDTH);
  cairo_t *cairo = cairo_create (surface);
  cairo_set_line_width (cairo, 4.0 / 3);
  for (guint i = 0; i < n; i++) {
    gdouble angle = points[i].angle * G_PI / 180;

    cairo_move_to (cairo, points[i].x, points[i].y);
    cairo_arc (
        cairo, points[i].x, points[i].y, MAX (points[i].size / 2, 2), angle, angle + 2 * G_PI);
    cairo_stroke (cairo);
  }
  cairo_destroy (cairo);
  cairo_surface_destroy (surface);
  gst_buffer_unmap (feed->buffer, &map);
}

static void
run_case (const Case *test)
{
  g_autofree gchar *what = g_strdup_printf ("%s, 1080p %s, %u boxes of %u pixels, %u keypoints",
      test->element, test->format, test->n_boxes, test->box_side, test->n_points);

  if (!bench_begin_row (test->row, what))
    return;

  g_autoptr (TestImage) noise = test_image_noise (WIDTH, HEIGHT, 1);
  g_autoptr (GstSample) grey = test_image_to_frame (noise);
  g_autoptr (GstSample) frame =
      test_frame_convert (grey, gst_video_format_from_string (test->format));
  g_autoptr (GstCvclObjects) objects = make_boxes (test->n_boxes, test->box_side);
  g_autoptr (GstCvclFeatures) features = make_points (test->n_points);
  g_autoptr (TestRig) rig = test_rig_new ("%s", test->element);
  Feed feed = { rig, frame, objects, features, NULL };

  test_rig_set_caps (rig, gst_sample_get_caps (frame));
  gdouble ours = bench_time ("cvcl", prepare, push, &feed);
  if (test->n_points > 0 && g_str_equal (test->format, "BGRx") && !bench_options.no_peers)
    bench_report (
        "speed-up over cairo", bench_time ("cairo", prepare, stroke_with_cairo, &feed) / ours, "x");
  gst_clear_buffer (&feed.buffer);
}

void
bench_overlay (void)
{
  static const Case cases[] = {
    { "overlay/faces", "cvcloverlay", "NV12", 10, 200, 0 },
    { "overlay/faces-rgba", "cvcloverlay", "RGBA", 10, 200, 0 },
    { "overlay/faces-p010", "cvcloverlay", "P010_10LE", 10, 200, 0 },
    { "overlay/faces-rgb", "cvcloverlay", "RGB", 10, 200, 0 },
    { "overlay/keypoints", "cvcloverlay", "NV12", 0, 0, 10000 },
    { "overlay/keypoints-bgrx", "cvcloverlay", "BGRx", 0, 0, 10000 },
    { "overlay/keypoints-x10", "cvcloverlay", "NV12", 0, 0, 100000 },
    { "json/faces", "cvcljsonenc", "NV12", 10, 200, 0 },
    { "json/keypoints", "cvcljsonenc", "NV12", 0, 0, 10000 },
    { "json/keypoints-x10", "cvcljsonenc", "NV12", 0, 0, 100000 },
    { "redact/pixelate", "cvclredact", "NV12", 10, 200, 0 },
    { "redact/blur", "cvclredact method=blur", "NV12", 10, 200, 0 },
    { "track/faces", "cvcltrack", "NV12", 10, 200, 0 },
    { "track/crowd", "cvcltrack", "NV12", 1000, 30, 0 },
    { "track/crowd-x10", "cvcltrack", "NV12", 10000, 10, 0 },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    run_case (&cases[i]);
}
