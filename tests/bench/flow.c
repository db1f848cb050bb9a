/* Rows for cvclflow. */
#include "peer/flow.h"

#include "bench/bench.h"
#include "flow/motions.h"

#define PROFILED_RUNS 10

/* Two views of a scene, shown in turn. The points are offered with every frame, so that those lost
 * are made up and the work stays the same. */
typedef struct {
  TestImage *images[2];
  GstSample *frames[2];
  GstCvclFeatures *corners[2];
  guint turn, followed;

  TestRig *rig;
  GstBufferPool *pool; /* NULL for pageable buffers */
  GstBuffer *input, *waiting, *output;

  PeerFlow *peer;
  gdouble max_error;
} Run;

static GstBuffer *
fill (Run *run)
{
  guint turn = run->turn++ % 2;
  GstBuffer *buffer = run->pool ? test_pool_fill (run->pool, run->frames[turn])
                                : gst_buffer_copy_deep (gst_sample_get_buffer (run->frames[turn]));

  gst_buffer_add_cvcl_features_meta (buffer, run->corners[turn]);
  return buffer;
}

static void
prepare (gpointer data)
{
  Run *run = data;

  gst_clear_buffer (&run->output);
  run->input = run->waiting ? run->waiting : fill (run);
  run->waiting = fill (run);
}

static void
push (gpointer data)
{
  Run *run = data;

  run->output = test_rig_push_buffer (run->rig, run->input, NULL);

  g_autoptr (GstCvclFeatures) result = gst_buffer_get_cvcl_features (run->output, 1);
  gst_cvcl_features_get_ids (result, &run->followed);
}

static void
start (Run *run, GstCvclContext *context, const gchar *element, gboolean pooled)
{
  run->rig = test_rig_new_on (context, element);
  test_rig_set_caps (run->rig, gst_sample_get_caps (run->frames[0]));
  run->pool = pooled ? test_rig_get_pool (run->rig, gst_sample_get_caps (run->frames[0])) : NULL;
}

static void
stop (Run *run)
{
  gst_clear_buffer (&run->output);
  gst_clear_buffer (&run->waiting);
  if (run->pool)
    gst_buffer_pool_set_active (run->pool, FALSE);
  gst_clear_object (&run->pool);
  test_rig_free (run->rig);
}

static void
profile (Run *run, const gchar *element)
{
  g_autoptr (GstCvclContext) context = bench_profiling_context ();

  start (run, context, element, TRUE);
  for (gint i = -2; i < PROFILED_RUNS; i++) {
    if (i == 0)
      bench_report_kernels (context, 0);
    prepare (run);
    push (run);
  }
  bench_report_kernels (context, PROFILED_RUNS);
  stop (run);
}

static void
run_peer (Run *run, gboolean opencl)
{
  guint count;
  const GstCvclPoint *corners =
      gst_cvcl_features_get_points (run->corners[run->turn++ % 2], &count);
  g_autofree GstCvclPoint *points = g_memdup2 (corners, count * sizeof *corners);

  peer_flow_advance (run->peer, run->images[run->turn % 2], points, count, run->max_error, opencl);
}

static void
peer_on_cpu (gpointer run)
{
  run_peer (run, FALSE);
}

static void
peer_on_opencl (gpointer run)
{
  run_peer (run, TRUE);
}

static void
run_case (const gchar *row, gint width, gint height, guint count)
{
  g_autofree gchar *what = g_strdup_printf (
      "%dx%d, %u points that move about 10 pixels, followed there and back", width, height, count);
  g_autofree gchar *path = NULL;

  if (!bench_begin_row (row, what) || !(path = bench_data_path ("bench/scene1080.png")))
    return;

  g_autoptr (TestImage) scene = test_image_load (path);
  g_autoptr (TestRig) harris =
      test_rig_new ("cvclharris quality-level=0.001 max-corners=%u", count);
  g_autofree gchar *element = g_strdup_printf ("cvclflow max-points=%u", count);
  g_autoptr (PeerFlow) peer = peer_flow_new ();
  Run run = { .peer = peer, .max_error = 1 };

  for (gint i = 0; i < 2; i++) {
    run.images[i] = motion_show (&(Motion){ 7.3, -4.6, 0.4, 1.003, 0, 2 }, scene, width, height, i);
    run.frames[i] = test_image_to_frame (run.images[i]);

    g_autoptr (GstBuffer) output = test_rig_push (harris, run.frames[i], NULL);
    run.corners[i] = gst_buffer_get_cvcl_features (output, 0);
  }

  start (&run, test_context (), element, TRUE);
  gdouble ours = bench_time ("cvcl", prepare, push, &run);
  stop (&run);
  start (&run, test_context (), element, FALSE);
  bench_time ("cvcl, pageable input", prepare, push, &run);
  stop (&run);
  bench_report ("points", run.followed, "");
  if (!bench_options.no_kernels)
    profile (&run, element);
  bench_peer (ours, peer_on_cpu, peer_on_opencl, &run);

  for (gint i = 0; i < 2; i++) {
    test_image_free (run.images[i]);
    gst_sample_unref (run.frames[i]);
    gst_cvcl_features_unref (run.corners[i]);
  }
}

void
bench_flow (void)
{
  run_case ("flow/default", 1920, 1080, 2000);
  run_case ("flow/webcam", 640, 480, 500);
}
