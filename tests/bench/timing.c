/* How the benchmark times a function, an element and a peer. */
#include <time.h>

#include "bench/bench.h"
#include "cl/profile.h"
#include "peer/opencv.h"

#define MIN_RUNS 5
#define ROTATION 4
#define PROFILED_RUNS 10

static gdouble
milliseconds (clockid_t clock)
{
  struct timespec now;

  clock_gettime (clock, &now);
  return (gdouble) now.tv_sec * 1e3 + (gdouble) now.tv_nsec / 1e6;
}

static gint
ascending (gconstpointer a, gconstpointer b)
{
  return (*(const gdouble *) a > *(const gdouble *) b) -
      (*(const gdouble *) a < *(const gdouble *) b);
}

static gdouble
median (GArray *times)
{
  g_array_sort (times, ascending);
  return g_array_index (times, gdouble, times->len / 2);
}

gdouble
bench_time (const gchar *what, BenchFunc prepare, BenchFunc run, gpointer data)
{
  g_autoptr (GArray) walls = g_array_new (FALSE, FALSE, sizeof (gdouble));
  g_autoptr (GArray) cpus = g_array_new (FALSE, FALSE, sizeof (gdouble));
  gdouble warm = 0, end = G_MAXDOUBLE;

  while (walls->len < MIN_RUNS || milliseconds (CLOCK_MONOTONIC) < end) {
    if (prepare)
      prepare (data);

    gdouble cpu = milliseconds (CLOCK_PROCESS_CPUTIME_ID), start = milliseconds (CLOCK_MONOTONIC);
    run (data);
    gdouble now = milliseconds (CLOCK_MONOTONIC), wall = now - start;
    cpu = milliseconds (CLOCK_PROCESS_CPUTIME_ID) - cpu;

    /* The first run compiles; a fifth of the time after it lets caches and clocks settle. */
    if (warm == 0) {
      warm = now + bench_options.seconds * 200;
      end = now + bench_options.seconds * 1000;
    } else if (now >= warm) {
      g_array_append_val (walls, wall);
      g_array_append_val (cpus, cpu);
    }
  }

  bench_report (what, median (walls), "ms");
  if (!(test_context ()->device.type & CL_DEVICE_TYPE_GPU))
    g_print ("  %-40s %10.3f ms\n", "  processor time, all threads", median (cpus));
  return median (walls);
}

GstCvclContext *
bench_profiling_context (void)
{
  GstCvclContext *context = gst_cvcl_context_new (NULL, NULL);

  cvcl_profile_start (context);
  return context;
}

void
bench_report_kernels (GstCvclContext *context, guint runs)
{
  g_autoptr (GArray) totals = cvcl_profile_take (context);

  for (guint i = 0; runs > 0 && i < totals->len; i++) {
    const CvclProfileEntry *entry = &g_array_index (totals, CvclProfileEntry, i);
    g_autofree gchar *what =
        g_strdup_printf ("  %s x%g", entry->name, (gdouble) entry->count / runs);

    bench_report (what, (gdouble) entry->nanoseconds / 1e6 / runs, "ms");
  }
}

typedef struct {
  TestRig *rig;
  GstSample *frame;
  void (*read) (GstBuffer *output);
  GstBufferPool *pool; /* NULL for pageable buffers */
  GQueue filled;
  GstBuffer *input, *output;
} Feed;

/* Buffers are filled some frames ahead, so that none is pushed straight from the host's cache. */
static void
feed_prepare (gpointer data)
{
  Feed *feed = data;

  gst_clear_buffer (&feed->output);
  gst_bus_set_flushing (feed->rig->bus, TRUE);
  gst_bus_set_flushing (feed->rig->bus, FALSE);
  while (feed->filled.length < ROTATION)
    g_queue_push_tail (&feed->filled,
        feed->pool ? test_pool_fill (feed->pool, feed->frame)
                   : gst_buffer_copy_deep (gst_sample_get_buffer (feed->frame)));
  feed->input = g_queue_pop_head (&feed->filled);
}

static void
feed_push (gpointer data)
{
  Feed *feed = data;

  feed->output = test_rig_push_buffer (feed->rig, feed->input, NULL);
  if (feed->read)
    feed->read (feed->output);
}

static void
feed_drain (Feed *feed)
{
  gst_clear_buffer (&feed->output);
  g_queue_clear_full (&feed->filled, (GDestroyNotify) gst_buffer_unref);
  if (feed->pool)
    gst_buffer_pool_set_active (feed->pool, FALSE);
  gst_clear_object (&feed->pool);
}

static void
profile_element (const gchar *description, Feed feed)
{
  g_autoptr (GstCvclContext) context = bench_profiling_context ();
  g_autoptr (TestRig) rig = test_rig_new_on (context, description);

  feed.rig = rig;
  feed.pool = test_rig_get_pool (rig, gst_sample_get_caps (feed.frame));
  for (gint run = -2; run < PROFILED_RUNS; run++) {
    if (run == 0)
      bench_report_kernels (context, 0);
    feed_prepare (&feed);
    feed_push (&feed);
  }
  bench_report_kernels (context, PROFILED_RUNS);
  bench_report ("device memory", (gdouble) test_stat (context, "peak-memory") / 1e6, "MB");
  feed_drain (&feed);
}

gdouble
bench_element (const gchar *description, GstSample *frame, void (*read) (GstBuffer *output))
{
  g_autoptr (TestRig) rig = test_rig_new_on (test_context (), description);
  Feed feed = { .rig = rig, .frame = frame, .read = read };

  feed.pool = test_rig_get_pool (rig, gst_sample_get_caps (frame));
  gdouble pooled = bench_time ("cvcl", feed_prepare, feed_push, &feed);
  feed_drain (&feed);
  bench_time ("cvcl, pageable input", feed_prepare, feed_push, &feed);
  feed_drain (&feed);
  if (!bench_options.no_kernels)
    profile_element (description, feed);
  return pooled;
}

void
bench_peer (gdouble ours, BenchFunc cpu, BenchFunc opencl, gpointer data)
{
  const CvclDevice *device = &test_context ()->device;

  if (bench_options.no_peers)
    return;
  peer_use_opencl (NULL);
  bench_report ("speed-up over OpenCV CPU", bench_time ("OpenCV CPU", NULL, cpu, data) / ours, "x");
  if (opencl && (device->type & CL_DEVICE_TYPE_GPU) && peer_use_opencl (device->name))
    bench_report ("speed-up over OpenCV OpenCL",
        bench_time ("OpenCV OpenCL", NULL, opencl, data) / ours, "x");
}
