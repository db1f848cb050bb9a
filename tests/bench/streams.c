/* Rows for many cameras in one process: each stream has a thread and an element of its own, and
 * all share one context. */
#include "bench/bench.h"

#define FRAME_PERIOD (G_USEC_PER_SEC / 30)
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

static void
report (guint count, gint64 period, const gchar *figure, gdouble value, const gchar *unit)
{
  g_autofree gchar *what =
      g_strdup_printf ("%u %s, %s", count, period ? "at 30 fps" : "flat out", figure);

  bench_report (what, value, unit);
}

static void
measure (Stream *streams, guint count, gint64 period)
{
  g_autoptr (GArray) all = g_array_new (FALSE, FALSE, sizeof (gint64));
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  gint64 periods = MAX ((gint64) (bench_options.seconds * 30), 2);
  gint64 start = g_get_monotonic_time () + FRAME_PERIOD, end = start + periods * FRAME_PERIOD;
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
  if (all->len == 0)
    return;

  gint64 elapsed = MAX (g_get_monotonic_time (), end) - start;
  g_array_sort (all, shortest_first);

  gint64 median = g_array_index (all, gint64, all->len / 2);
  gint64 slow = g_array_index (all, gint64, all->len * 99 / 100);
  report (count, period, "total", all->len * 1e6 / (gdouble) elapsed, "frames/s");
  report (count, period, "median latency", (gdouble) median / 1e3, "ms");
  report (count, period, "99% latency", (gdouble) slow / 1e3, "ms");
}

static void
run_row (const gchar *row, const gchar *element, const gchar *picture)
{
  static const guint counts[] = { 1, 8, MAX_STREAMS };
  g_autofree gchar *what = g_strdup_printf ("1920x1080 NV12 streams, each through %s", element);
  g_autofree gchar *path = NULL;
  Stream streams[MAX_STREAMS];
  guint open = 0;

  if (!bench_begin_row (row, what) || !(path = bench_data_path (picture)))
    return;

  g_autoptr (GstSample) frame = test_frame_load (path, GST_VIDEO_FORMAT_NV12);
  for (gsize i = 0; i < G_N_ELEMENTS (counts); i++) {
    while (open < counts[i])
      stream_open (&streams[open++], element, frame);
    measure (streams, open, 0);
    measure (streams, open, FRAME_PERIOD);
  }
  bench_report ("device memory", (gdouble) test_stat (test_context (), "memory") / 1e6, "MB");
  while (open > 0)
    stream_close (&streams[--open]);
}

void
bench_streams (void)
{
  run_row ("streams/faces",
      "cvclfacedetect scale-factor=1.1 min-size-width=24 min-size-height=24 updates=none",
      "bench/faces1080.png");
  run_row ("streams/harris", "cvclharris max-corners=2000", "bench/scene1080.png");
}
