/* What a pipeline may do to an element, for every element. */
#include "faults/shim.h"
#include "faults/trial.h"

static Trial *
started (const Subject *subject)
{
  Trial *trial = trial_new (subject, test_context (), NULL);

  g_assert_true (trial_start (trial));
  return trial;
}

static void
assert_plays_as_new (Trial *trial)
{
  trial_assert_record (trial_play (trial, USUAL_CLIP), trial_usual_record (trial->subject));
  g_assert_no_error (trial->error);
}

static void
test_flush (const Subject *subject)
{
  g_autoptr (Trial) trial = started (subject);

  assert_plays_as_new (trial);
  trial_flush (trial);
  assert_plays_as_new (trial);
  g_assert_true (gst_pad_push_event (trial->pad, gst_event_new_eos ()));
  g_assert_true (trial->ended);
  trial_flush (trial);
  assert_plays_as_new (trial);
}

static void
seek (Trial *trial, guint first, guint end)
{
  g_assert_true (gst_element_seek (trial->pipeline, 1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
      GST_SEEK_TYPE_SET, gst_util_uint64_scale_ceil (first, GST_SECOND, 30), GST_SEEK_TYPE_SET,
      gst_util_uint64_scale (end, GST_SECOND, 30)));
}

static void
assert_begins_as_new (Trial *trial)
{
  const gchar *expected = trial_usual_record (trial->subject);

  trial_wait (trial, CLIP_FRAMES);

  g_autofree gchar *record = trial_take_record (trial);
  trial_assert_record (g_strndup (record, strlen (expected)), expected);
}

static void
test_seeks (const Subject *subject)
{
  g_autoptr (Trial) trial =
      trial_new (subject, test_context (), clip_camera (subject, USUAL_CLIP, ""));

  g_assert_true (trial_start (trial));
  for (guint i = 0; i < 8; i++) {
    trial_wait (trial, i % 2 ? 0 : 1);
    seek (trial, 31 * i, 100000);
  }
  seek (trial, 0, 5);
  trial_wait (trial, G_MAXUINT);
  assert_begins_as_new (trial);
}

static void
test_no_data (const Subject *subject)
{
  g_autoptr (GstSample) frame = clip_frame (subject, USUAL_CLIP, 0);
  g_autoptr (Trial) trial = started (subject);

  for (gint with_caps = 0; with_caps < 2; with_caps++) {
    if (with_caps)
      gst_buffer_unref (trial_prepare (trial, frame));
    g_assert_true (gst_pad_push_event (trial->pad, gst_event_new_eos ()));
    g_assert_true (trial->ended && trial->frames == 0 && trial->errors == 0);
    trial_stop (trial);
    g_assert_true (trial_start (trial));
  }
  assert_plays_as_new (trial);
}

static void
test_caps_change (const Subject *subject)
{
  gboolean depth = (subject->traits & SUBJECT_DEPTH) != 0;
  Clip other = { 81, 67, .format = depth ? GST_VIDEO_FORMAT_GRAY16_BE : GST_VIDEO_FORMAT_RGB };
  g_autofree gchar *expected = trial_fresh_record (subject, NULL, other);
  g_autoptr (Trial) trial = started (subject);

  trial->pooled = TRUE;
  assert_plays_as_new (trial);
  trial_assert_record (trial_play (trial, other), expected);
  assert_plays_as_new (trial);

  /* An element may keep its history when only the format changes. */
  g_autofree gchar *same_size = trial_play (trial, (Clip){ .format = other.format });
  g_assert_nonnull (strstr (same_size, subject->finds));
  g_assert_no_error (trial->error);
}

static void
test_gaps (const Subject *subject)
{
  g_autoptr (GstSample) frame = clip_frame (subject, USUAL_CLIP, 0);
  g_autoptr (Trial) trial = started (subject);
  GstBuffer *empty = gst_buffer_new ();

  gst_buffer_unref (trial_prepare (trial, frame));
  g_assert_true (gst_pad_push_event (trial->pad, gst_event_new_gap (0, GST_SECOND)));
  trial->pushed = 30;
  GST_BUFFER_FLAG_SET (empty, GST_BUFFER_FLAG_GAP);
  g_assert_cmpint (trial_push (trial, empty), ==, GST_FLOW_OK);
  assert_plays_as_new (trial);
  g_assert_cmpuint (trial->gaps, ==, 1);
}

static void
test_odd_streams (const Subject *subject)
{
  static const gchar *const fields[] = { "framerate=0/1", "interlace-mode=interleaved",
    "interlace-mode=mixed" };
  g_autoptr (Trial) trial = started (subject);

  trial->untimed = TRUE;
  assert_plays_as_new (trial);
  trial->untimed = FALSE;
  for (gsize i = 0; i < G_N_ELEMENTS (fields); i++) {
    trial_flush (trial);
    trial_assert_record (
        trial_play (trial, (Clip){ .caps = fields[i] }), trial_usual_record (subject));
  }
}

static void
assert_refuses (Trial *trial, GstBuffer *buffer, const gchar *cause)
{
  g_assert_cmpint (trial_push (trial, buffer), ==, GST_FLOW_ERROR);
  g_assert_true (trial->errors == 1 && trial->frames == 0);
  test_assert_says (trial->error, cause);
  trial_stop (trial);
  g_assert_true (trial_start (trial));
}

static void
test_bad_buffers (const Subject *subject)
{
  g_autoptr (GstSample) packed = clip_frame (subject, USUAL_CLIP, 0);
  g_autoptr (GstSample) padded = clip_frame (subject, (Clip){ .offset = 8 }, 0);
  g_autoptr (GstSample) wide = clip_frame (subject, (Clip){ .width = 16385, .height = 2 }, 0);
  g_autoptr (Trial) trial = started (subject);
  GstBuffer *buffer;

  for (gint kind = 0; kind < 4; kind++) {
    buffer = trial_prepare (trial, kind % 2 ? padded : packed);
    gst_buffer_set_size (buffer, kind < 2 ? (gssize) gst_buffer_get_size (buffer) - 1 : 0);
    assert_refuses (trial, buffer, "too little data");
  }
  for (gint stride = -G_MAXINT; stride != 0; stride = stride < 0 ? G_MAXINT : stride > 1 ? 1 : 0) {
    buffer = trial_prepare (trial, padded);
    gst_buffer_get_video_meta (buffer)->stride[0] = stride;
    assert_refuses (trial, buffer, "too little data");
  }
  buffer = trial_prepare (trial, padded);
  gst_buffer_get_video_meta (buffer)->height--;
  assert_refuses (trial, buffer, "does not describe");
  assert_refuses (trial, trial_prepare (trial, wide), "16384 pixels a side");
  assert_plays_as_new (trial);
}

/* Payloaders and adapters leave a frame in several pieces of memory, cut anywhere. */
static void
test_split_buffers (const Subject *subject)
{
  g_autoptr (Trial) trial = started (subject);

  for (gint offset = 0; offset <= 8; offset += 8) {
    for (guint i = 0; i < CLIP_FRAMES; i++) {
      g_autoptr (GstSample) frame = clip_frame (subject, (Clip){ .offset = offset }, i);
      GstBuffer *buffer = trial_prepare (trial, frame);
      g_autoptr (GstMemory) whole = gst_buffer_get_all_memory (buffer);

      gst_buffer_replace_all_memory (buffer, gst_memory_copy (whole, 0, 1001));
      gst_buffer_append_memory (buffer, gst_memory_copy (whole, 1001, -1));
      trial_push (trial, buffer);
      g_assert_no_error (trial->error);
    }
    trial_assert_record (trial_take_record (trial), trial_usual_record (subject));
    trial_flush (trial);
  }
}

/* Applies a variant, and then takes it back from the right. */
static void
try_settings (Trial *trial, const gchar *settings)
{
  g_auto (GStrv) words = g_strsplit_set (settings, " =", -1);
  guint count = g_strv_length (words) / 2;
  g_autofree GValue *before = g_new0 (GValue, count);

  for (gsize i = 0; i < count; i++)
    g_object_get_property (G_OBJECT (trial->it), words[2 * i], &before[i]);
  trial_set (trial, settings);
  g_usleep (g_test_rand_int_range (0, 3000));
  for (gsize i = count; i-- > 0;) {
    g_object_set_property (G_OBJECT (trial->it), words[2 * i], &before[i]);
    g_value_unset (&before[i]);
  }
}

static gboolean
is_running (Trial *trial)
{
  g_autoptr (GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new (&trial->lock);

  return !trial->ended && !trial->error;
}

static void
test_properties (const Subject *subject)
{
  g_autoptr (Trial) trial =
      trial_new (subject, test_context (), clip_camera (subject, USUAL_CLIP, ""));

  g_assert_true (trial_start (trial));
  trial_wait (trial, 1);
  seek (trial, 0, 20);
  while (subject->variants[0] && is_running (trial))
    for (const gchar *const *variant = subject->variants; *variant; variant++)
      try_settings (trial, *variant);
  trial_wait (trial, G_MAXUINT);
  g_assert_cmpuint (trial->frames, >=, 20);
  seek (trial, 0, 5);
  assert_begins_as_new (trial);
}

/* Slow waits keep the streaming thread inside a frame nearly all the time. */
static void
test_state_changes (const Subject *subject)
{
  static const GstState states[] = { GST_STATE_NULL, GST_STATE_READY, GST_STATE_PAUSED };
  g_autoptr (Trial) trial =
      trial_new (subject, test_context (), clip_camera (subject, USUAL_CLIP, ""));

  trial_usual_record (subject);

  guint objects = shim_counts ().objects;
  shim_delay_waits (2000);
  for (guint i = 0; i < 9; i++) {
    g_assert_cmpint (gst_element_set_state (trial->pipeline, GST_STATE_PLAYING), >, 0);
    g_usleep (g_test_rand_int_range (0, 10000));
    g_assert_cmpint (gst_element_set_state (trial->pipeline, states[i % 3]), >, 0);
  }
  shim_delay_waits (0);
  trial_stop (trial);
  g_assert_no_error (trial->error);
  g_assert_cmpuint (shim_counts ().objects, ==, objects);
  g_assert_true (trial_start (trial));
  assert_begins_as_new (trial);
}

static gpointer
push_until_analysed (gpointer data)
{
  Trial *trial = data;

  while (trial->frames == 0 && !trial->error)
    if (trial_push_frame (trial, USUAL_CLIP, 0) != GST_FLOW_OK)
      g_usleep (100);
  return NULL;
}

/* An element that is added to a running stream meets frames while it is still starting. */
static void
test_late_start (const Subject *subject)
{
  g_autoptr (Trial) trial = trial_new (subject, test_context (), NULL);

  gst_element_set_locked_state (trial->it, TRUE);
  g_assert_true (trial_start (trial));

  GThread *source = g_thread_new ("source", push_until_analysed, trial);
  gst_element_set_locked_state (trial->it, FALSE);
  g_assert_true (gst_element_sync_state_with_parent (trial->it));
  g_thread_join (source);
  g_assert_no_error (trial->error);
  trial_flush (trial);
  assert_plays_as_new (trial);
}

/* Each frame takes at least 25 frame times, so without dropping the last would be 12 s late. */
static void
test_fast_source (const Subject *subject)
{
  Clip fast = { .caps = "framerate=500/1" };
  g_autoptr (Trial) trial = trial_new (
      subject, test_context (), clip_camera (subject, fast, "is-live=true num-buffers=250"));

  trial_usual_record (subject);
  g_object_set (trial->sink, "sync", TRUE, "qos", TRUE, NULL);
  shim_delay_waits (50000);
  g_assert_true (trial_start (trial));
  trial_wait (trial, G_MAXUINT);
  shim_delay_waits (0);
  g_test_message ("%u frames analysed, %u dropped", trial->frames, trial->late);
  g_assert_cmpuint (trial->frames + trial->late, ==, 250);
  /* The stream lasts for 10 slow frames, and each one more is 50 ms of latency. */
  g_assert_cmpuint (trial->frames, >=, 1);
  g_assert_cmpuint (trial->frames, <=, 16);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  subjects_add_test ("flush", 0, test_flush);
  subjects_add_test ("seeks", 0, test_seeks);
  subjects_add_test ("no-data", 0, test_no_data);
  subjects_add_test ("caps-change", 0, test_caps_change);
  subjects_add_test ("gaps", 0, test_gaps);
  subjects_add_test ("odd-streams", 0, test_odd_streams);
  subjects_add_test ("bad-buffers", 0, test_bad_buffers);
  subjects_add_test ("split-buffers", 0, test_split_buffers);
  subjects_add_test ("properties", 0, test_properties);
  subjects_add_test ("state-changes", 0, test_state_changes);
  subjects_add_test ("late-start", 0, test_late_start);
  subjects_add_test ("fast-source", 0, test_fast_source);
  return g_test_run ();
}
