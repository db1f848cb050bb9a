/* What cvcltrack, cvcloverlay, cvclredact and cvcljsonenc must all do: life cycle and bad input. */
#include <locale.h>
#include <math.h>

#include "output/made-up.h"

static gboolean
writes_pixels (const gchar *element)
{
  return strstr (element, "overlay") || strstr (element, "redact");
}

static GstBuffer *
push_everything (TestRig *rig, GstSample *frame)
{
  GstBuffer *buffer = begin_frame (rig, frame);

  add_everything (buffer);
  return test_rig_push_buffer (rig, buffer, NULL);
}

static GstBuffer *
fresh_result (const gchar *element, GstSample *frame)
{
  g_autoptr (TestRig) rig = test_rig_new ("%s", element);

  return push_everything (rig, frame);
}

static void
test_caps_changes (gconstpointer element)
{
  const gint sizes[][2] = { { 408, 96 }, { 224, 71 }, { 408, 96 }, { 408, 96 }, { 1, 1 } };
  g_autoptr (TestRig) rig = test_rig_new ("%s", (const gchar *) element);

  for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++) {
    g_autoptr (GstSample) grey = noise_frame (sizes[i][0], sizes[i][1]);
    g_autoptr (GstSample) frame =
        test_frame_convert (grey, i < 3 ? GST_VIDEO_FORMAT_I420 : GST_VIDEO_FORMAT_YUY2);
    g_autoptr (GstBuffer) out = push_everything (rig, frame);
    g_autoptr (GstBuffer) expected = fresh_result (element, frame);

    g_assert_true (same_bytes (out, expected));
  }
}

static void
test_stride_and_offset (gconstpointer element)
{
  g_autoptr (TestImage) image = test_image_noise (321, 241, 1);
  g_autoptr (GstSample) packed = test_image_to_frame (image);
  g_autoptr (GstSample) padded = test_image_to_padded_frame (image, 384, 64);
  g_autoptr (GstBuffer) packed_out = fresh_result (element, packed);
  g_autoptr (GstBuffer) padded_out = fresh_result (element, padded);
  g_autoptr (TestImage) hidden = grey_of (packed_out, packed);
  g_autoptr (GstSample) expected = test_image_to_padded_frame (hidden, 384, 64);

  g_assert_true (same_bytes (padded_out, gst_sample_get_buffer (expected)));
}

static void
test_too_little_data (gconstpointer element)
{
  g_autoptr (TestRig) rig = test_rig_new ("%s", (const gchar *) element);
  g_autoptr (GstSample) frame = noise_frame (160, 120);
  g_autoptr (GError) error = NULL;
  GstBuffer *buffer = begin_frame (rig, frame);

  gst_buffer_set_size (buffer, 160 * 119);
  add_everything (buffer);
  g_assert_null (test_rig_push_buffer (rig, buffer, &error));
  test_assert_says (error, "too little data");
}

/* As behind a tee. The frame's memory is shared too. */
static void
test_shared_buffer (gconstpointer element)
{
  g_autoptr (TestRig) rig = test_rig_new ("%s", (const gchar *) element);
  g_autoptr (GstSample) frame = noise_frame (160, 120);
  g_autoptr (GstSample) original = noise_frame (160, 120);
  g_autoptr (GstBuffer) shared = begin_frame (rig, frame);

  gst_buffer_add_video_region_of_interest_meta (shared, "face", 20, 20, 50, 50);
  g_autoptr (GstBuffer) out = gst_harness_push_and_pull (rig->harness, gst_buffer_ref (shared));
  g_assert_true (same_bytes (shared, gst_sample_get_buffer (original)));
  g_assert_null (gst_buffer_get_cvcl_objects (shared, 0));
  g_assert_nonnull (gst_buffer_get_video_region_of_interest_meta_id (shared, 0));
  g_assert_cmpint (same_bytes (shared, out), ==, g_str_equal (element, "cvcltrack"));
}

/* The detector's pool reaches the source, which must do its own cropping. */
static void
test_allocation (gconstpointer element)
{
  g_autoptr (TestRig) rig = test_rig_new ("%s", (const gchar *) element);
  g_autoptr (GstSample) frame = noise_frame (160, 120);
  g_autoptr (GstQuery) query = gst_query_new_allocation (gst_sample_get_caps (frame), TRUE);

  gst_harness_add_propose_allocation_meta (rig->harness, GST_VIDEO_META_API_TYPE, NULL);
  gst_harness_add_propose_allocation_meta (rig->harness, GST_VIDEO_CROP_META_API_TYPE, NULL);
  test_rig_set_caps (rig, gst_sample_get_caps (frame));
  g_assert_true (gst_pad_peer_query (rig->harness->srcpad, query));
  g_assert_true (gst_query_find_allocation_meta (query, GST_VIDEO_META_API_TYPE, NULL));
  g_assert_false (gst_query_find_allocation_meta (query, GST_VIDEO_CROP_META_API_TYPE, NULL));

  g_autoptr (TestRig) chain = test_rig_new (
      g_str_equal (element, "cvcljsonenc") ? "cvclfacedetect ! %s" : "%s ! cvclfacedetect",
      (const gchar *) element);
  g_autoptr (GstBufferPool) pool = test_rig_get_pool (chain, gst_sample_get_caps (frame));
  gst_buffer_pool_set_active (pool, FALSE);
}

static void
test_odd_streams (gconstpointer element)
{
  g_autoptr (TestRig) rig = test_rig_new ("%s", (const gchar *) element);
  g_autoptr (GstSample) frame = noise_frame (160, 120);
  GstBuffer *gap = gst_buffer_new ();

  gst_harness_set_src_caps_str (rig->harness,
      "video/x-raw,format=GRAY8,width=160,height=120,framerate=0/1,interlace-mode=interleaved");
  g_assert_true (gst_harness_push_event (rig->harness, gst_event_new_gap (0, GST_SECOND)));
  GST_BUFFER_FLAG_SET (gap, GST_BUFFER_FLAG_GAP);
  g_assert_cmpint (gst_harness_push (rig->harness, gap), ==, GST_FLOW_OK);
  g_assert_cmpuint (
      gst_harness_buffers_received (rig->harness), ==, !g_str_equal (element, "cvcljsonenc"));
  gap = gst_harness_try_pull (rig->harness);
  gst_clear_buffer (&gap);

  /* With no timestamps. A frame that is flagged as a gap but has pixels is a frame. */
  for (gint i = 0; i < 3; i++) {
    GstBuffer *buffer = gst_buffer_copy (gst_sample_get_buffer (frame));

    GST_BUFFER_FLAG_SET (buffer, i == 2 ? GST_BUFFER_FLAG_GAP : 0);
    add_everything (buffer);
    g_autoptr (GstBuffer) out = gst_harness_push_and_pull (rig->harness, buffer);
    g_assert_cmpint (
        same_bytes (out, gst_sample_get_buffer (frame)), ==, g_str_equal (element, "cvcltrack"));
  }
  g_assert_null (
      test_launch ("videotestsrc num-buffers=0 ! %s ! fakesink", (const gchar *) element));
}

static gdouble
wild_number (GRand *random)
{
  const gdouble wild[] = { 0, -1, 0.5, 1e-30, 1e5, -1e5, G_MAXINT, G_MININT, 1e11, 1e30, -3e38, NAN,
    INFINITY };

  return g_rand_int_range (random, 0, 4) ? g_rand_double_range (random, -20, 80)
                                         : wild[g_rand_int_range (random, 0, G_N_ELEMENTS (wild))];
}

static void
add_wild_results (GstBuffer *buffer, GRand *random)
{
  gdouble v[9];
  gfloat f[9];
  gint n[9];

  for (gint i = 0; i < 9; i++) {
    v[i] = wild_number (random);
    f[i] = isfinite (v[i]) ? (gfloat) v[i] : 0;
    n[i] = (gint) fmin (fmax (v[i], G_MININT), G_MAXINT);
  }
  add_objects (buffer, "face", BOXES (BOX ("face", n[0], n[1], n[2], n[3])));
  gst_buffer_add_video_region_of_interest_meta_id (buffer, 0, n[4], n[5], n[6], n[7])->id = n[8];
  add_points (buffer, "sift", &(GstCvclPoint){ f[0], f[1], f[2], f[3], f[4] }, 1);
  add_matches (buffer, g_rand_boolean (random) ? "a" : NULL, v,
      &(GstCvclPair){ 0, 0, v[5], v[6], v[7], v[8], v[0], n[1], 0 }, 1);
  add_pose (buffer, g_rand_int_range (random, 0, 3), v[0], v[1]);
}

static void
set_random_properties (GstElement *element, GRand *random)
{
  guint n;
  g_autofree GParamSpec **specs = g_object_class_list_properties (G_OBJECT_GET_CLASS (element), &n);

  for (guint i = 0; i < n; i++) {
    GParamSpec *spec = specs[i];
    gdouble share = pow (g_rand_int_range (random, 0, 9) / 8.0, 4);

    if (spec->owner_type != G_OBJECT_TYPE (element))
      continue;
    if (G_IS_PARAM_SPEC_DOUBLE (spec))
      g_object_set (element, spec->name, share * G_PARAM_SPEC_DOUBLE (spec)->maximum, NULL);
    else if (G_IS_PARAM_SPEC_UINT (spec))
      g_object_set (element, spec->name, (guint) (1 + 255 * share), NULL);
    else if (G_IS_PARAM_SPEC_STRING (spec))
      g_object_set (element, spec->name, share > 0.3 ? "face" : NULL, NULL);
    else if (G_IS_PARAM_SPEC_ENUM (spec))
      g_object_set (element, spec->name,
          g_rand_int_range (random, 0, G_PARAM_SPEC_ENUM (spec)->enum_class->maximum + 1), NULL);
    else
      g_object_set (element, spec->name, share > 0, NULL);
  }
}

/* The same random results give the same pixels twice. The sanitizers watch for the rest. */
static void
test_random_input (gconstpointer element)
{
  g_autoptr (GArray) formats = test_formats ();
  TestRig *rigs[2];

  for (gint r = 0; r < 2; r++)
    rigs[r] = test_rig_new ("%s", (const gchar *) element);
  for (guint seed = 0; seed < (g_test_thorough () ? 20000 : 300); seed++) {
    g_autoptr (GRand) shape = g_rand_new_with_seed (seed / 4);
    gint width = g_rand_int_range (shape, 1, 70), height = g_rand_int_range (shape, 1, 70);
    g_autoptr (GstSample) grey = noise_frame (width, height);
    g_autoptr (GstSample) frame =
        test_frame_convert (grey, g_array_index (formats, GstVideoFormat, seed / 4 % formats->len));
    GstBuffer *outs[2];

    for (gint r = 0; r < 2; r++) {
      g_autoptr (GRand) random = g_rand_new_with_seed (seed);
      GstBuffer *buffer = begin_frame (rigs[r], frame);

      set_random_properties (test_rig_element (rigs[r], element), random);
      add_wild_results (buffer, random);
      add_wild_results (buffer, random);
      outs[r] = test_rig_push_buffer (rigs[r], buffer, NULL);
    }
    g_assert_true (same_bytes (outs[0], outs[1]));
    g_assert_cmpuint (count_regions (outs[0]), ==, count_regions (outs[1]));
    gst_buffer_unref (outs[0]);
    gst_buffer_unref (outs[1]);
  }
  test_rig_free (rigs[0]);
  test_rig_free (rigs[1]);
}

static GstPadProbeReturn
attach_and_count (GstPad *pad, GstPadProbeInfo *info, gpointer count)
{
  info->data = gst_buffer_make_writable (info->data);
  add_everything (info->data);
  g_atomic_int_inc ((gint *) count);
  return GST_PAD_PROBE_OK;
}

/* Properties, seeks and state changes arrive from this thread while another streams. */
static void
test_meddling (gconstpointer name)
{
  g_autofree gchar *description =
      g_strdup_printf ("videotestsrc ! video/x-raw,width=160,height=120 ! %s name=it ! fakesink",
          (const gchar *) name);
  g_autoptr (GstElement) pipeline = gst_object_ref_sink (gst_parse_launch (description, NULL));
  g_autoptr (GstElement) element = gst_bin_get_by_name (GST_BIN (pipeline), "it");
  g_autoptr (GstPad) pad = gst_element_get_static_pad (element, "sink");
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  gint frames = 0;

  gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, attach_and_count, &frames, NULL);
  for (gint cycle = 0; cycle < 30; cycle++) {
    gst_element_set_state (pipeline, GST_STATE_PLAYING);
    for (gint seeks = 0; seeks < 2; seeks++) {
      g_assert_cmpint (gst_element_get_state (pipeline, NULL, NULL, 60 * GST_SECOND), ==,
          GST_STATE_CHANGE_SUCCESS);
      for (gint until = g_atomic_int_get (&frames) + 3; g_atomic_int_get (&frames) < until;
           g_usleep (50)) {
        g_assert_null (gst_bus_pop_filtered (GST_ELEMENT_BUS (pipeline), GST_MESSAGE_ERROR));
        set_random_properties (element, random);
      }
      g_assert_true (gst_element_seek_simple (pipeline, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, 0));
    }
    gst_element_set_state (pipeline, cycle % 2 ? GST_STATE_NULL : GST_STATE_READY);
    /* A source reports an error if a stock filter stops while the seek's segment passes it. */
    for (GstMessage *error;
         (error = gst_bus_pop_filtered (GST_ELEMENT_BUS (pipeline), GST_MESSAGE_ERROR));
         gst_message_unref (error))
      g_assert_true (error->src != GST_OBJECT (element));
  }
}

static GstBuffer *
run_chain (const gchar *last)
{
  g_autofree gchar *chain = g_strconcat ("cvcltrack ! cvclredact ! cvcloverlay ! ", last, NULL);
  g_autoptr (TestRig) rig = test_rig_new ("%s", chain);
  g_autoptr (GstSample) frame = noise_frame (160, 120);
  GstBuffer *buffer = begin_frame (rig, frame);

  add_everything (buffer);
  add_points (buffer, "tiny", &(GstCvclPoint){ 1, 1, 1, 1, 1.25e-30f }, 1);
  return test_rig_push_buffer (rig, buffer, NULL);
}

static gboolean
run_quietly (const gchar *const *argv)
{
  gint status;

  return g_spawn_sync (NULL, (gchar **) argv, NULL,
             G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, NULL, NULL, &status,
             NULL) &&
      status == 0;
}

static void
test_decimal_comma (void)
{
  g_autoptr (GstBuffer) picture = run_chain ("identity");
  g_autoptr (GstBuffer) line = run_chain ("cvcljsonenc");
  g_autofree gchar *folder = g_dir_make_tmp ("cvcl-XXXXXX", NULL);
  g_autofree gchar *path = g_build_filename (folder, "de_DE.UTF-8", NULL);

  if (run_quietly ((const gchar *[]){ "localedef", "-i", "de_DE", "-f", "UTF-8", path, NULL })) {
    g_setenv ("LOCPATH", folder, TRUE);
    g_assert_nonnull (setlocale (LC_ALL, "de_DE.UTF-8"));
    g_assert_cmpstr (localeconv ()->decimal_point, ==, ",");
    g_autoptr (GstBuffer) german_picture = run_chain ("identity");
    g_autoptr (GstBuffer) german_line = run_chain ("cvcljsonenc");
    g_assert_true (same_bytes (picture, german_picture) && same_bytes (line, german_line));
    g_assert_nonnull (setlocale (LC_ALL, "C"));
  } else {
    g_test_skip ("the locales package is absent");
  }
  g_assert_true (run_quietly ((const gchar *[]){ "rm", "-r", folder, NULL }));
}

static void
add_test (const gchar *element, const gchar *name, GTestDataFunc test)
{
  g_autofree gchar *path = g_strdup_printf ("/%s/%s", element, name);

  g_test_add_data_func (path, element, test);
}

int
main (int argc, char **argv)
{
  static const gchar *const elements[] = { "cvcltrack", "cvcloverlay", "cvclredact",
    "cvcljsonenc" };

  test_init (&argc, &argv);
  for (gsize i = 0; i < G_N_ELEMENTS (elements); i++) {
    add_test (elements[i], "shared-buffer", test_shared_buffer);
    add_test (elements[i], "allocation", test_allocation);
    add_test (elements[i], "odd-streams", test_odd_streams);
    add_test (elements[i], "random-input", test_random_input);
    add_test (elements[i], "meddling", test_meddling);
    if (!writes_pixels (elements[i]))
      continue;
    add_test (elements[i], "caps-changes", test_caps_changes);
    add_test (elements[i], "stride-and-offset", test_stride_and_offset);
    add_test (elements[i], "too-little-data", test_too_little_data);
  }
  g_test_add_func ("/all/decimal-comma", test_decimal_comma);
  return g_test_run ();
}
