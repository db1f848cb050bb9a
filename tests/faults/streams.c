/* Many cameras in one process. */
#include "faults/shim.h"
#include "faults/trial.h"

#define STREAMS 32
#define REPLACED 8

typedef struct {
  GstElement *camera;
  Trial *trial;
} Stream;

static Stream
add_stream (GstElement *pipeline, const Subject *subject)
{
  GstElement *camera = clip_camera (subject, (Clip){ .caps = "framerate=10/1" }, "is-live=true");

  return (Stream){ camera, trial_add (pipeline, subject, camera) };
}

/* Waits for a clip more, and checks every frame so far. */
static void
check_stream (Stream stream)
{
  const gchar *expected = trial_usual_record (stream.trial->subject);

  g_mutex_lock (&stream.trial->lock);
  guint frames = stream.trial->frames;
  g_mutex_unlock (&stream.trial->lock);
  trial_wait (stream.trial, frames + CLIP_FRAMES);

  g_mutex_lock (&stream.trial->lock);
  for (gsize i = 0, period = strlen (expected); i < stream.trial->record->len; i++)
    g_assert_cmpint (stream.trial->record->str[i], ==, expected[i % period]);
  g_mutex_unlock (&stream.trial->lock);
}

static void
remove_element (GstElement *pipeline, GstElement *element)
{
  gst_element_set_locked_state (element, TRUE);
  gst_element_set_state (element, GST_STATE_NULL);
  gst_bin_remove (GST_BIN (pipeline), element);
}

static Stream
join (GstElement *pipeline, const Subject *subject, gboolean own_pipeline)
{
  g_autoptr (GstElement) own = own_pipeline ? trial_pipeline_new (NULL) : NULL;
  Stream stream = add_stream (own ? own : pipeline, subject);

  if (own) {
    g_assert_true (trial_start (stream.trial));
  } else {
    g_assert_true (gst_element_sync_state_with_parent (stream.trial->bin));
    g_assert_true (gst_element_sync_state_with_parent (stream.camera));
  }
  return stream;
}

/* Every fourth stream is a pipeline of its own, which nothing tells of the others. */
static void
test_many (gconstpointer name)
{
  const Subject *subject = subject_named (name);
  g_autoptr (GstElement) pipeline = trial_pipeline_new (NULL);
  Stream streams[STREAMS + REPLACED];

  trial_usual_record (subject);

  ShimCounts before = shim_counts ();
  streams[0] = add_stream (pipeline, subject);
  g_assert_true (trial_start (streams[0].trial));
  check_stream (streams[0]);

  guint builds = shim_counts ().builds;
  g_assert_cmpuint (builds, >, before.builds);
  for (guint i = 1; i < STREAMS + REPLACED; i++) {
    if (i >= STREAMS) {
      Stream old = streams[i - STREAMS];

      check_stream (old);
      remove_element (old.trial->pipeline, old.camera);
      remove_element (old.trial->pipeline, old.trial->bin);
    }
    streams[i] = join (pipeline, subject, i % 4 == 3);
  }
  for (guint i = REPLACED; i < STREAMS + REPLACED; i++)
    check_stream (streams[i]);
  g_assert_cmpuint (shim_counts ().contexts, ==, before.contexts + 1);
  g_assert_cmpuint (shim_counts ().builds, ==, builds);

  for (guint i = 0; i < STREAMS + REPLACED; i++)
    trial_free (streams[i].trial);
  gst_clear_object (&pipeline);
  g_assert_cmpuint (shim_counts ().objects, ==, before.objects);
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  if (g_test_thorough ())
    g_test_add_data_func ("/many/facedetect", "facedetect", test_many);
  g_test_add_data_func ("/many/harris", "harris", test_many);
  return g_test_run ();
}
