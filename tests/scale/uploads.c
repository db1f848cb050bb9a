/* Uploads from the host, and the line in which streams wait for a GPU. */
#include "cl/profile.h"
#include "frame/frame.h"
#include "frame/turns.h"
#include "support/support.h"

static void
assert_plane_arrives (CvclFrame *frame, guint index, const guint8 *expected, gsize size)
{
  g_autofree guint8 *found = g_malloc (size);
  CvclPlane plane = cvcl_frame_get_plane (frame, index);

  cvcl_batch_read (frame->batch, plane.mem, plane.offset, size, found);
  g_assert_true (cvcl_batch_wait (frame->batch));
  g_assert_cmpmem (found, size, expected, size);
}

/* From one piece to more than the ring holds, with the planes asked for together and apart. */
static void
test_ring (void)
{
  static const gint sizes[][2] = { { 8, 2 }, { 1920, 1080 }, { 4104, 4100 }, { 1000, 300 } };
  g_autoptr (CvclBatch) batch = cvcl_batch_new (test_context (), NULL);
  g_autoptr (CvclFrame) frame = cvcl_frame_new (batch);

  g_assert_false (batch->device->unified && batch->device->type == CL_DEVICE_TYPE_CPU);
  for (guint run = 0; run < 2 * G_N_ELEMENTS (sizes); run++) {
    GstVideoInfo info;

    gst_video_info_set_format (&info, GST_VIDEO_FORMAT_I420, sizes[run / 2][0], sizes[run / 2][1]);
    guint32 *words = g_malloc (info.size + sizeof *words);
    for (gsize i = 0; i <= info.size / sizeof *words; i++)
      words[i] = ((guint32) i + run) * 2654435761U;

    g_autoptr (GstBuffer) buffer = gst_buffer_new_wrapped (words, info.size);
    g_assert_true (cvcl_frame_open (frame, buffer, &info, NULL));
    if (run % 2)
      cvcl_frame_get_plane (frame, 1);
    cvcl_frame_get_color (frame);
    for (guint plane = 0; plane < 3; plane++)
      assert_plane_arrives (frame, plane, (guint8 *) words + info.offset[plane],
          (plane < 2 ? info.offset[plane + 1] : info.size) - info.offset[plane]);
    g_assert_true (cvcl_frame_close (frame, NULL));
  }
}

static guint
count_transfers (GstCvclContext *context)
{
  g_autoptr (GArray) totals = cvcl_profile_take (context);

  for (guint i = 0; i < totals->len; i++)
    if (g_str_equal (g_array_index (totals, CvclProfileEntry, i).name, "upload"))
      return g_array_index (totals, CvclProfileEntry, i).count;
  return 0;
}

static void
test_pool_frame_goes_whole (void)
{
  g_autoptr (GstCvclContext) context = gst_cvcl_context_new (NULL, NULL);
  g_autoptr (GstSample) sample = test_frame_load (test_portrait_path (), GST_VIDEO_FORMAT_I420);
  g_autoptr (TestRig) rig = test_rig_new_on (context, "cvclharris");
  g_autoptr (GstBufferPool) pool = test_rig_get_pool (rig, gst_sample_get_caps (sample));
  GstVideoInfo info;
  GstMapInfo map;

  cvcl_profile_start (context);
  g_autoptr (CvclBatch) batch = cvcl_batch_new (context, NULL);
  g_autoptr (CvclFrame) frame = cvcl_frame_new (batch);
  gst_video_info_from_caps (&info, gst_sample_get_caps (sample));
  gst_buffer_map (gst_sample_get_buffer (sample), &map, GST_MAP_READ);
  for (guint luma_first = 0; luma_first < 2; luma_first++) {
    g_autoptr (GstBuffer) buffer = test_pool_fill (pool, sample);

    for (guint reader = 0; reader < 2; reader++) {
      g_assert_true (cvcl_frame_open (frame, buffer, &info, NULL));
      if (luma_first)
        cvcl_frame_get_plane (frame, 0);
      cvcl_frame_get_color (frame);
      for (guint plane = 0; plane < 3; plane++)
        assert_plane_arrives (
            frame, plane, map.data + info.offset[plane], plane ? 1 << 16 : 1 << 18);
      g_assert_true (cvcl_frame_close (frame, NULL));
      g_assert_cmpuint (count_transfers (context), ==, reader ? 0 : 1 + luma_first);
    }
  }
  gst_buffer_unmap (gst_sample_get_buffer (sample), &map);
  gst_buffer_pool_set_active (pool, FALSE);
}

/* Only the least times are checked, which no load can break. */
static void
test_turns (void)
{
  CvclTurns *turns = cvcl_turns_of (test_context ());
  gchar streams[CVCL_TURNS_AT_ONCE + 1];

  for (guint round = 0; round < 2; round++) {
    for (guint i = 0; i < CVCL_TURNS_AT_ONCE; i++)
      cvcl_turns_enter (turns, &streams[i]);

    gint64 start = g_get_monotonic_time ();
    cvcl_turns_enter (turns, &streams[CVCL_TURNS_AT_ONCE]);
    g_assert_cmpint (g_get_monotonic_time () - start, >=, CVCL_TURNS_PATIENCE);
    for (guint i = 0; i < G_N_ELEMENTS (streams); i++)
      cvcl_turns_leave (turns, &streams[i]);
  }
}

static gint inside, patient_excess;

static gpointer
take_turns (gpointer stream)
{
  CvclTurns *turns = cvcl_turns_of (test_context ());

  for (guint i = 0; i < 50; i++) {
    gint64 start = g_get_monotonic_time ();

    cvcl_turns_enter (turns, stream);
    gboolean called = g_get_monotonic_time () - start < CVCL_TURNS_PATIENCE;
    if (called && g_atomic_int_add (&inside, 1) >= CVCL_TURNS_AT_ONCE)
      g_atomic_int_inc (&patient_excess);
    /* An element with two frames open enters twice. */
    cvcl_turns_enter (turns, stream);
    g_usleep (100);
    cvcl_turns_leave (turns, stream);
    g_atomic_int_add (&inside, -called);
    cvcl_turns_leave (turns, stream);
  }
  return NULL;
}

static void
test_turns_limit_streams (void)
{
  GThread *threads[4 * CVCL_TURNS_AT_ONCE];

  for (gsize i = 0; i < G_N_ELEMENTS (threads); i++)
    threads[i] = g_thread_new ("stream", take_turns, &threads[i]);
  for (gsize i = 0; i < G_N_ELEMENTS (threads); i++)
    g_thread_join (threads[i]);
  g_assert_cmpint (patient_excess, ==, 0);
}

int
main (int argc, char **argv)
{
  /* A CPU then takes a discrete GPU's path through memory. */
  g_setenv ("GST_CVCL_KERNELS", "gpu", TRUE);
  test_init (&argc, &argv);
  g_test_add_func ("/uploads/ring", test_ring);
  g_test_add_func ("/uploads/pool-frame-goes-whole", test_pool_frame_goes_whole);
  g_test_add_func ("/uploads/turns/patience", test_turns);
  g_test_add_func ("/uploads/turns/limit", test_turns_limit_streams);
  return g_test_run ();
}
