/* Rows for whole pipelines: what users get, from the source to JSON. */
#include <gst/app/gstappsrc.h>
#include <time.h>

#include "bench/bench.h"

#define ROTATION 4
#define WARM_UP_FRAMES 3

typedef struct {
  gdouble per_second;
  gdouble load; /* processor time, as a share of one core */
} Throughput;

static gdouble
now (void)
{
  return (gdouble) g_get_monotonic_time () / G_USEC_PER_SEC;
}

static void
count_frame (GstElement *sink, GstBuffer *buffer, GstPad *pad, gpointer done)
{
  g_async_queue_push (done, sink);
}

/* Pushes frames that lie in ordinary memory, as a decoder's own do: at `rate`, or for 0 as fast as
 * they are taken. */
static Throughput
stream (const gchar *chain, GstSample *frame, gdouble rate)
{
  g_autofree gchar *description = g_strdup_printf (
      "appsrc name=source format=time ! %s ! fakesink name=sink sync=false signal-handoffs=true",
      chain);
  g_autoptr (GstElement) pipeline = gst_parse_launch (description, NULL);
  g_autoptr (GstElement) source = gst_bin_get_by_name (GST_BIN (pipeline), "source");
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  g_autoptr (GstContext) context = gst_cvcl_context_to_gst_context (test_context ());
  g_autoptr (GAsyncQueue) done = g_async_queue_new ();
  g_autoptr (GstBufferList) frames = gst_buffer_list_new ();
  gdouble start = 0, seconds = MAX (bench_options.seconds, rate > 0 ? 1 : 0);
  gint count = -WARM_UP_FRAMES;
  clock_t busy = 0;

  while (gst_buffer_list_length (frames) < ROTATION)
    gst_buffer_list_add (frames, gst_buffer_copy_deep (gst_sample_get_buffer (frame)));
  g_object_set (source, "caps", gst_sample_get_caps (frame), NULL);
  g_signal_connect (sink, "handoff", G_CALLBACK (count_frame), done);
  gst_element_set_context (pipeline, context);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);

  /* Flat out, one frame always waits at the source. */
  if (rate == 0)
    gst_app_src_push_buffer (
        GST_APP_SRC (source), gst_buffer_copy (gst_buffer_list_get (frames, 0)));
  for (; count < ROTATION || now () < start + seconds; count++) {
    if (count == 0) {
      start = now ();
      busy = clock ();
    }
    gst_app_src_push_buffer (GST_APP_SRC (source),
        gst_buffer_copy (gst_buffer_list_get (frames, (count + ROTATION) % ROTATION)));
    if (!g_async_queue_timeout_pop (done, 300L * G_USEC_PER_SEC))
      g_error ("%s gave no result", chain);
    if (rate > 0 && count >= 0)
      g_usleep ((gulong) (MAX (start + (count + 1) / rate - now (), 0) * G_USEC_PER_SEC));
  }

  Throughput result = { count / (now () - start),
    (gdouble) (clock () - busy) / CLOCKS_PER_SEC / (now () - start) };
  gst_element_set_state (pipeline, GST_STATE_NULL);
  return result;
}

/* A part of the picture, or the picture repeated. */
static GstSample *
nv12_frame (const gchar *path, gint width, gint height)
{
  g_autoptr (TestImage) picture = test_image_load (path);
  g_autoptr (TestImage) image = test_image_tile (picture, width, height);
  g_autoptr (GstSample) grey = test_image_to_frame (image);

  return test_frame_convert (grey, GST_VIDEO_FORMAT_NV12);
}

static void
run_size (const gchar *row, gint width, gint height)
{
  static const gchar *const chains[][2] = {
    { "cvclfacedetect ! cvcljsonenc", "bench/faces1080.png" },
    { "cvclharris ! cvcljsonenc", "bench/scene1080.png" },
    { "cvclsift", "bench/scene1080.png" },
  };
  g_autofree gchar *what =
      g_strdup_printf ("%dx%d NV12 in ordinary memory, default properties", width, height);

  if (!bench_begin_row (row, what))
    return;
  for (gsize i = 0; i < G_N_ELEMENTS (chains); i++) {
    g_autofree gchar *path = bench_data_path (chains[i][1]);
    g_autoptr (GstSample) frame = path ? nv12_frame (path, width, height) : NULL;

    if (frame)
      bench_report (chains[i][0], stream (chains[i][0], frame, 0).per_second, "frames/s");
    if (frame && i == 0 && height == 1080)
      bench_report (
          "  load at 30 frames/s", 100 * stream (chains[i][0], frame, 30).load, "% of a core");
  }
}

static gdouble
time_clip (const gchar *path, const gchar *chain)
{
  gdouble start = now ();
  g_autoptr (GError) error =
      test_launch ("filesrc location=\"%s\" ! decodebin ! %s ! fakesink", path, chain);

  g_assert_no_error (error);
  return now () - start;
}

static void
run_clip (void)
{
  g_autoptr (GstElementFactory) peer = gst_element_factory_find ("facedetect");
  g_autofree gchar *path = NULL;

  if (!bench_begin_row ("pipelines/clip", "three_faces.mp4 from start to end, decoding included") ||
      !(path = bench_data_path ("faces/three_faces.mp4")))
    return;

  time_clip (path, "cvclfacedetect");
  gdouble ours = time_clip (path, "cvclfacedetect");
  bench_report ("cvcl", ours, "s");
  if (!peer || bench_options.no_peers)
    return;

  gdouble theirs = time_clip (path, "videoconvert ! facedetect display=false");
  bench_report ("facedetect", theirs, "s");
  bench_report ("speed-up over facedetect", theirs / ours, "x");
}

static void
spawn (const gchar *const *arguments, gchar **environment)
{
  gint status;

  g_assert_true (g_spawn_sync (NULL, (gchar **) arguments, environment, G_SPAWN_SEARCH_PATH, NULL,
      NULL, NULL, NULL, &status, NULL));
  g_assert_cmpint (status, ==, 0);
}

/* `model` is NULL, or one of the test models. */
static void
run_start_up (const gchar *element, const gchar *model)
{
  g_autofree gchar *row = g_strconcat ("start-up/", model ? model : element, NULL);
  g_autofree gchar *file = model ? g_strdup_printf ("models/%s.onnx", model) : NULL;
  g_autofree gchar *path = NULL;

  if (!bench_begin_row (row, "gst-launch-1.0 with one 640x480 frame, from launch to exit") ||
      (file && !(path = bench_data_path (file))))
    return;

  g_autofree gchar *setting = path ? g_strconcat ("model=", path, NULL) : g_strdup ("name=it");
  g_autofree gchar *cache = g_dir_make_tmp ("cvcl-cache-XXXXXX", NULL);
  g_auto (GStrv) environment =
      g_environ_setenv (g_environ_setenv (g_get_environ (), "POCL_CACHE_DIR", cache, TRUE),
          "CUDA_CACHE_PATH", cache, TRUE);
  const gchar *const launch[] = { "gst-launch-1.0", "-q", "videotestsrc", "num-buffers=1", "!",
    "video/x-raw,format=NV12,width=640,height=480", "!", element, setting, "!", "fakesink", NULL };

  /* The tests choose the cascade's kernel, and users do not. */
  environment = g_environ_unsetenv (environment, "GST_CVCL_CASCADE");
  for (gint warm = 0; warm < 2; warm++) {
    gdouble start = now ();

    spawn (launch, environment);
    bench_report (warm ? "warm kernel cache" : "empty kernel cache", now () - start, "s");
  }
  spawn ((const gchar *const[]){ "rm", "-r", cache, NULL }, NULL);
}

void
bench_pipelines (void)
{
  run_size ("pipelines/480p", 640, 480);
  run_size ("pipelines/1080p", 1920, 1080);
  run_size ("pipelines/4k", 3840, 2160);
  run_clip ();
  run_start_up ("cvcldetect", NULL);
  run_start_up ("cvclfacedetect", NULL);
  run_start_up ("cvclharris", NULL);
  run_start_up ("cvclsift", NULL);
  run_start_up ("cvcldetect", "yolo11n");
  run_start_up ("cvcldetect", "yolo11n-seg");
  run_start_up ("cvcldetect", "yolo26n-obb");
  run_start_up ("cvcldetect", "deimv2_atto_coco");
}
