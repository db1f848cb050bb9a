/* Rows for the matcher and cvclmatch. */
#include "peer/match.h"
#include "bench/bench.h"
#include "cl/context.h"
#include "gstcvclmatcher.h"
#include "peer/opencv.h"

#define PROFILED_RUNS 3

typedef struct {
  const gchar *row;
  guint count, length;
  GstCvclDescriptorType type;
  GstCvclNorm norm;
  gboolean with_peer;
} Case;

/* Brute force takes the same time whatever the values, so these are noise. */
static GBytes *
random_rows (const Case *test, guint32 seed)
{
  g_autoptr (TestImage) noise = test_image_noise (test->length, test->count, seed);

  return g_bytes_new (noise->pixels, (gsize) test->length * test->count);
}

static GBytes *
in_type (GBytes *bytes, GstCvclDescriptorType type)
{
  gsize count;
  const guint8 *values = g_bytes_get_data (bytes, &count);

  if (type == GST_CVCL_DESCRIPTOR_TYPE_UINT8)
    return g_bytes_ref (bytes);

  gfloat *floats = g_new (gfloat, count);
  for (gsize i = 0; i < count; i++)
    floats[i] = values[i];
  return g_bytes_new_take (floats, count * sizeof *floats);
}

typedef struct {
  GBytes *query, *train; /* in the case's type */
  GstCvclMatcher *matcher;
  PeerMatcher *peer;
  PeerMatchWay way; /* on the CPU */
} Run;

static void
find_two (gpointer data)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GBytes) found = gst_cvcl_matcher_match_knn (((Run *) data)->matcher, 2, &error);

  g_assert_no_error (error);
}

static void
upload_and_find_two (gpointer data)
{
  Run *run = data;
  g_autoptr (GError) error = NULL;

  if (!gst_cvcl_matcher_set_query (run->matcher, run->query, &error) ||
      !gst_cvcl_matcher_set_train (run->matcher, run->train, &error))
    g_error ("%s", error->message);
  find_two (run);
}

static void
peer_on_cpu (gpointer run)
{
  peer_matcher_knn (((Run *) run)->peer, 2, ((Run *) run)->way);
}

static void
peer_on_opencl (gpointer run)
{
  peer_matcher_knn (((Run *) run)->peer, 2, PEER_MATCH_OPENCL);
}

static void
peer_uploading (gpointer run)
{
  peer_matcher_knn (((Run *) run)->peer, 2, PEER_MATCH_OPENCL_UPLOAD);
}

static GstCvclMatcher *
matcher_for (GstCvclContext *context, const Case *test)
{
  g_autoptr (GError) error = NULL;
  GstCvclMatcher *matcher =
      gst_cvcl_matcher_new (context, test->type, test->length, test->norm, &error);

  g_assert_no_error (error);
  return matcher;
}

static void
profile (const Case *test, Run run)
{
  g_autoptr (GstCvclContext) context = bench_profiling_context ();
  g_autoptr (GstCvclMatcher) matcher = matcher_for (context, test);

  run.matcher = matcher;
  upload_and_find_two (&run);
  bench_report_kernels (context, 0);
  for (gint i = 0; i < PROFILED_RUNS; i++)
    find_two (&run);
  bench_report_kernels (context, PROFILED_RUNS);
  bench_report ("device memory", (gdouble) test_stat (context, "peak-memory") / 1e6, "MB");
}

/* OpenCV may take bytes in whichever type it is faster on. */
static void
compare (const Case *test, Run run, gdouble ours, gdouble ours_uploading)
{
  const CvclDevice *device = &test_context ()->device;
  gboolean bits = test->norm == GST_CVCL_NORM_HAMMING;
  gboolean bytes = test->type == GST_CVCL_DESCRIPTOR_TYPE_UINT8;

  run.way = bits ? PEER_MATCH_BYTES : PEER_MATCH_FLOATS;
  if (bytes && !bits) {
    gdouble on_floats = bench_time ("OpenCV CPU on float32", NULL, peer_on_cpu, &run);

    run.way = PEER_MATCH_BYTES;
    if (bench_time ("OpenCV CPU on uint8", NULL, peer_on_cpu, &run) > on_floats)
      run.way = PEER_MATCH_FLOATS;
  }
  bench_peer (ours, peer_on_cpu, bits ? NULL : peer_on_opencl, &run);
  if (bytes && !bits && (device->type & CL_DEVICE_TYPE_GPU) && peer_use_opencl (device->name))
    bench_report ("speed-up over OpenCV OpenCL, with upload",
        bench_time ("OpenCV OpenCL, with upload", NULL, peer_uploading, &run) / ours_uploading,
        "x");
}

static void
run_case (const Case *test)
{
  g_autofree gchar *what = g_strdup_printf ("2 nearest of %u x %u, %u %s, %s, on the device",
      test->count, test->count, test->length, gst_cvcl_descriptor_type_get_name (test->type),
      test->norm == GST_CVCL_NORM_L2 ? "L2" : "Hamming");

  if (!bench_begin_row (test->row, what))
    return;

  g_autoptr (GBytes) query = random_rows (test, 1), train = random_rows (test, 2);
  g_autoptr (GBytes) typed_query = in_type (query, test->type);
  g_autoptr (GBytes) typed_train = in_type (train, test->type);
  g_autoptr (GstCvclMatcher) matcher = matcher_for (test_context (), test);
  Run run = { typed_query, typed_train, matcher, NULL, PEER_MATCH_BYTES };
  /* Both sets, from ordinary memory. */
  gdouble uploading = bench_time ("cvcl, with upload", NULL, upload_and_find_two, &run);
  gdouble ours = bench_time ("cvcl", NULL, find_two, &run);

  if (!bench_options.no_kernels)
    profile (test, run);
  if (test->with_peer && !bench_options.no_peers) {
    g_autoptr (PeerMatcher) peer = peer_matcher_new (query, train, test->length, test->norm);

    run.peer = peer;
    compare (test, run, ours, uploading);
  }
}

static void
require_homography (GstBuffer *output)
{
  g_autoptr (GstCvclMatches) matches = gst_buffer_get_cvcl_matches (output, 0);

  g_assert_nonnull (gst_cvcl_matches_get_homography (matches, NULL));
}

static void
run_pipeline (const gchar *row, const gchar *what, const gchar *picture, const gchar *reference)
{
  g_autofree gchar *frame_path = NULL, *reference_path = NULL;

  if (!bench_begin_row (row, what) || !(frame_path = bench_data_path (picture)) ||
      !(reference_path = bench_data_path (reference)))
    return;

  g_autoptr (GstSample) frame = test_frame_load (frame_path, GST_VIDEO_FORMAT_GRAY8);
  g_autofree gchar *chain =
      g_strdup_printf ("cvclsift ! cvclmatch reference=\"%s\"", reference_path);
  bench_element (chain, frame, require_homography);
}

void
bench_match (void)
{
  static const Case cases[] = {
    { "match/sift", 8192, 128, GST_CVCL_DESCRIPTOR_TYPE_UINT8, GST_CVCL_NORM_L2, TRUE },
    { "match/float", 8192, 128, GST_CVCL_DESCRIPTOR_TYPE_FLOAT32, GST_CVCL_NORM_L2, TRUE },
    { "match/hamming", 8192, 32, GST_CVCL_DESCRIPTOR_TYPE_UINT8, GST_CVCL_NORM_HAMMING, TRUE },
    { "match/large", 100000, 128, GST_CVCL_DESCRIPTOR_TYPE_UINT8, GST_CVCL_NORM_L2, FALSE },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    run_case (&cases[i]);
  /* The most pairs that a frame can have: every point finds its twin. */
  run_pipeline ("match/find-1080p", "cvclsift ! cvclmatch, 1920x1080 against itself",
      "bench/scene1080.png", "bench/scene1080.png");
  run_pipeline ("match/find-graf", "cvclsift ! cvclmatch, 800x640, one pair in three right",
      "oxford/graf/img4.png", "oxford/graf/img1.png");
}
