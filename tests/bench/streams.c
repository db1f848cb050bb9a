/* Rows for many cameras in one process: each stream has a thread and an element of its own, and
 * all share one context. */
#include "bench/streams.h"

#define ROTATION 2
#define MAX_STREAMS 32

typedef struct {
  TestRig *rig;
  GstBufferPool *pool;
  GArray *latencies; /* microseconds */
  gint64 start, end, period; /* no period: flat out */
} Stream;

/* The pool's buffers keep their pixels, and mapping one for writing makes it a new frame. */
static void
push_frame (Stream *stream)
{
  GstBuffer *buffer = NULL;
  GstMapInfo map;

  gst_buffer_pool_acquire_buffer (stream->pool, &buffer, NULL);
  gst_buffer_map (buffer, &map, GST_MAP_WRITE);
  gst_buffer_unmap (buffer, &map);
  gst_buffer_unref (test_rig_push_buffer (stream->rig, buffer, NULL));
}

static void
stream_open (Stream *stream, const gchar *element, GstSample *frame)
{
  GstBuffer *filled[ROTATION];

  stream->rig = test_rig_new_on (test_context (), element);
  stream->pool = test_rig_get_pool (stream->rig, gst_sample_get_caps (frame));
  stream->latencies = g_array_new (FALSE, FALSE, sizeof (gint64));
  for (gint i = 0; i < ROTATION; i++)
    filled[i] = test_pool_fill (stream->pool, frame);
  for (gint i = 0; i < ROTATION; i++)
    gst_buffer_unref (test_rig_push_buffer (stream->rig, filled[i], NULL));
}

static void
stream_close (Stream *stream)
{
  gst_buffer_pool_set_active (stream->pool, FALSE);
  gst_object_unref (stream->pool);
  test_rig_free (stream->rig);
  g_array_unref (stream->latencies);
}

/* A paced frame's latency counts from when it was due, so a stream that falls behind shows it. */
static gpointer
stream_run (gpointer data)
{
  Stream *stream = data;
  gint64 now = g_get_monotonic_time ();

  g_array_set_size (stream->latencies, 0);
  for (gint64 due = stream->start; MAX (due, now) < stream->end;) {
    if (due > now)
      g_usleep (due - now);
    push_frame (stream);
    now = g_get_monotonic_time ();
    g_array_append_vals (stream->latencies, &(gint64){ now - due }, 1);
    due = stream->period ? due + stream->period : now;
  }
  return NULL;
}

static gint
shortest_first (gconstpointer a, gconstpointer b)
{
  return (*(const gint64 *) a > *(const gint64 *) b) - (*(const gint64 *) a < *(const gint64 *) b);
}

void
bench_report_of (const gchar *subject, const gchar *figure, gdouble value, const gchar *unit)
{
  g_autofree gchar *what = g_strdup_printf ("%s, %s", subject, figure);

  bench_report (what, value, unit);
}

void
bench_report_latencies (const gchar *subject, GArray *latencies)
{
  if (latencies->len == 0)
    return;
  g_array_sort (latencies, shortest_first);

  gint64 median = g_array_index (latencies, gint64, latencies->len / 2);
  gint64 slow = g_array_index (latencies, gint64, latencies->len * 99 / 100);
  bench_report_of (subject, "median latency", (gdouble) median / 1e3, "ms");
  bench_report_of (subject, "99% latency", (gdouble) slow / 1e3, "ms");
}

static void
measure (Stream *streams, guint count, gint64 period)
{
  g_autoptr (GArray) all = g_array_new (FALSE, FALSE, sizeof (gint64));
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  gint64 periods = MAX ((gint64) (bench_options.seconds * 30), 2);
  gint64 start = g_get_monotonic_time () + BENCH_FRAME_PERIOD,
         end = start + periods * BENCH_FRAME_PERIOD;
  GThread *threads[MAX_STREAMS];

  for (guint i = 0; i < count; i++) {
    /* Cameras are not in step with each other. */
    streams[i].start = start + (gint64) (g_rand_double (random) * (gdouble) period);
    streams[i].end = end;
    streams[i].period = period;
    threads[i] = g_thread_new ("stream", stream_run, &streams[i]);
  }
  for (guint i = 0; i < count; i++) {
    g_thread_join (threads[i]);
    g_array_append_vals (all, streams[i].latencies->data, streams[i].latencies->len);
  }

  gint64 elapsed = MAX (g_get_monotonic_time (), end) - start;
  g_autofree gchar *subject = g_strdup_printf ("%u %s", count, period ? "at 30 fps" : "flat out");
  bench_report_of (subject, "total", all->len * 1e6 / (gdouble) elapsed, "frames/s");
  bench_report_latencies (subject, all);
}

static GstSample *
load_frame (const gchar *path, gint width, gint height)
{
  g_autoptr (GstSample) whole = test_frame_load (path, GST_VIDEO_FORMAT_NV12);
  g_autoptr (GstCaps) caps = gst_caps_copy (gst_sample_get_caps (whole));

  gst_caps_set_simple (caps, "width", G_TYPE_INT, width, "height", G_TYPE_INT, height, NULL);
  return gst_video_convert_sample (whole, caps, GST_CLOCK_TIME_NONE, NULL);
}

static void
run_row (const gchar *row, const gchar *element, const gchar *picture, gint height)
{
  static const guint counts[] = { 1, 8, MAX_STREAMS };
  gint width = height * 16 / 9;
  g_autofree gchar *what =
      g_strdup_printf ("%dx%d NV12 streams, each through %s", width, height, element);
  g_autofree gchar *path = NULL;
  Stream streams[MAX_STREAMS];
  guint open = 0;

  if (!bench_begin_row (row, what) || !(path = bench_data_path (picture)))
    return;

  g_autoptr (GstSample) frame = load_frame (path, width, height);
  for (gsize i = 0; i < G_N_ELEMENTS (counts); i++) {
    while (open < counts[i])
      stream_open (&streams[open++], element, frame);
    measure (streams, open, 0);
    measure (streams, open, BENCH_FRAME_PERIOD);
  }
  bench_report ("device memory", (gdouble) test_stat (test_context (), "memory") / 1e6, "MB");
  while (open > 0)
    stream_close (&streams[--open]);
}

void
bench_streams (void)
{
  run_row ("streams/yunet", "cvcldetect", "bench/faces1080.png", 360);
  run_row ("streams/faces",
      "cvclfacedetect scale-factor=1.1 min-size-width=24 min-size-height=24 updates=none",
      "bench/faces1080.png", 1080);
  run_row ("streams/harris", "cvclharris max-corners=2000", "bench/scene1080.png", 1080);
}
