/* For every element in the registry, with or without a row among the subjects: queries to a stopped
 * one, its debug category, and a race of state changes, queries and properties against streaming.
 *
 * The race is seeded. With -m thorough it is longer, and follows GTest's --seed. */
#include <gst/base/gstbasetransform.h>

#include "faults/shim.h"
#include "faults/trial.h"

typedef struct {
  Subject subject;
  gchar *chain;
  GstElement *pipeline, *it;
  GstCaps *caps;
  guint32 seed;
  gint finished; /* atomic */
} Stage;

static Stage *
stage_new (const gchar *element, const gchar *camera_properties)
{
  const Subject *known = subject_for_element (element);
  Stage *self = g_new0 (Stage, 1);
  g_autoptr (GstContext) context = gst_cvcl_context_to_gst_context (test_context ());
  g_autoptr (GError) error = NULL;

  self->subject = known ? *known : (Subject){ .name = element };
  self->chain = known
      ? g_strdup_printf ("identity ! %s ! fakesink async=false", known->chain)
      : g_strdup_printf (
            "cvclfacedetect ! cvclharris ! cvcltrack ! %s name=it ! fakesink async=false", element);

  GstElement *camera = clip_camera (&self->subject, USUAL_CLIP, camera_properties);
  GstElement *bin = gst_parse_bin_from_description (self->chain, TRUE, &error);
  g_autoptr (GstSample) frame = clip_frame (&self->subject, USUAL_CLIP, 0);

  g_assert_no_error (error);
  self->caps = gst_caps_ref (gst_sample_get_caps (frame));
  self->pipeline = gst_object_ref_sink (gst_pipeline_new (NULL));
  gst_element_set_context (self->pipeline, context);
  gst_bin_add_many (GST_BIN (self->pipeline), camera, bin, NULL);
  g_assert_true (gst_element_link (camera, bin));
  self->it = gst_bin_get_by_name (GST_BIN (bin), "it");
  return self;
}

static void
stage_free (Stage *self)
{
  gst_element_set_state (self->pipeline, GST_STATE_NULL);
  gst_object_unref (self->it);
  gst_object_unref (self->pipeline);
  gst_caps_unref (self->caps);
  g_free (self->chain);
  g_free (self);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Stage, stage_free)

static void
assert_plays (Stage *self)
{
  g_autoptr (GError) error = test_play (self->pipeline);

  g_assert_no_error (error);
}

/* Straight to the handler, as when a query has got past the pad just before the element stops. */
static gboolean
ask_for_pool (GstElement *element, GstPad *pad, gpointer caps)
{
  g_autoptr (GstQuery) query = gst_query_new_allocation (caps, TRUE);

  GST_PAD_QUERYFUNC (pad) (pad, GST_OBJECT (element), query);
  return TRUE;
}

/* Not in the race: GstBaseTransform answers from a segment that it resets without a lock. */
static gboolean
ask_position (GstElement *element, GstPad *pad, gpointer unused)
{
  gst_pad_query_position (pad, GST_FORMAT_TIME, NULL);
  return TRUE;
}

static gboolean
ask_everything (GstElement *element, GstPad *pad, gpointer caps)
{
  GstQuery *queries[] = { gst_query_new_caps (NULL), gst_query_new_accept_caps (caps),
    gst_query_new_context (GST_CVCL_CONTEXT_TYPE),
    GST_PAD_IS_SINK (pad) ? gst_query_new_allocation (caps, TRUE) : gst_query_new_latency () };

  for (gsize i = 0; i < G_N_ELEMENTS (queries); i++) {
    gst_pad_query (pad, queries[i]);
    gst_query_unref (queries[i]);
  }
  if (GST_PAD_IS_SRC (pad)) {
    gst_pad_send_event (pad, gst_event_new_reconfigure ());
    gst_pad_send_event (pad, gst_event_new_qos (GST_QOS_TYPE_UNDERFLOW, 1, 0, 0));
  }
  return TRUE;
}

static void
test_stopped (gconstpointer element)
{
  g_autoptr (Stage) stage = stage_new (element, "num-buffers=2");

  for (gint round = 0; round < 2; round++) {
    gst_element_set_state (stage->pipeline, GST_STATE_PAUSED);
    gst_element_set_state (stage->pipeline, round ? GST_STATE_NULL : GST_STATE_READY);
    gst_element_foreach_pad (stage->it, ask_everything, stage->caps);
    gst_element_foreach_pad (stage->it, ask_position, NULL);
    if (GST_IS_BASE_TRANSFORM (stage->it))
      gst_element_foreach_sink_pad (stage->it, ask_for_pool, stage->caps);
    assert_plays (stage);
  }
}

static const gchar *watched; /* atomic */
static gint lines; /* atomic */

static void
count_line (GstDebugCategory *category, GstDebugLevel level, const gchar *file,
    const gchar *function, gint line, GObject *object, GstDebugMessage *message, gpointer data)
{
  if (g_strcmp0 (gst_debug_category_get_name (category), g_atomic_pointer_get (&watched)) != 0)
    gst_debug_log_default (category, level, file, function, line, object, message, NULL);
  else if (gst_debug_message_get (message))
    g_atomic_int_inc (&lines);
}

static void
test_debug_category (gconstpointer element)
{
  g_autoptr (Stage) stage = stage_new (element, "num-buffers=2");

  g_atomic_int_set (&lines, 0);
  g_atomic_pointer_set (&watched, element);
  gst_debug_set_threshold_for_name (element, GST_LEVEL_LOG);
  assert_plays (stage);
  gst_debug_unset_threshold_for_name (element);
  g_atomic_pointer_set (&watched, NULL);
  g_assert_cmpint (g_atomic_int_get (&lines), >=, 2);
}

static gpointer
keep_asking (gpointer data)
{
  Stage *stage = data;
  g_autoptr (GRand) random = g_rand_new_with_seed (stage->seed + 1);

  while (!g_atomic_int_get (&stage->finished)) {
    gst_element_foreach_pad (stage->it, ask_everything, stage->caps);
    g_usleep (g_rand_int_range (random, 0, 1500));
  }
  return NULL;
}

/* Other values than its own would have the element compile kernels. */
static gpointer
keep_setting (gpointer data)
{
  Stage *stage = data;
  g_autoptr (GRand) random = g_rand_new_with_seed (stage->seed + 2);
  guint count;
  g_autofree GParamSpec **specs =
      g_object_class_list_properties (G_OBJECT_GET_CLASS (stage->it), &count);

  while (!g_atomic_int_get (&stage->finished)) {
    GParamSpec *spec = specs[g_rand_int_range (random, 0, (gint) count)];
    g_auto (GValue) value = G_VALUE_INIT;

    if (spec->flags & G_PARAM_READABLE)
      g_object_get_property (G_OBJECT (stage->it), spec->name, &value);
    if (g_str_equal (spec->name, "interval"))
      g_value_set_uint (&value, g_rand_int_range (random, 1, 4));
    if (G_IS_VALUE (&value) && spec->flags & GST_PARAM_MUTABLE_PLAYING)
      g_object_set_property (G_OBJECT (stage->it), spec->name, &value);
    g_usleep (g_rand_int_range (random, 0, 500));
  }
  return NULL;
}

static void
race (Stage *stage, guint rounds)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (stage->seed);
  GThread *asker = g_thread_new ("asker", keep_asking, stage);
  GThread *setter = g_thread_new ("setter", keep_setting, stage);

  for (guint i = 0; i < rounds; i++) {
    GstElement *stopped = g_rand_boolean (random) ? stage->pipeline : stage->it;

    g_assert_cmpint (gst_element_set_state (stage->pipeline, GST_STATE_PLAYING), >, 0);
    g_usleep (g_rand_int_range (random, 0, i % 4 ? 3000 : 20000));
    g_assert_cmpint (gst_element_set_state (
                         stopped, g_rand_int_range (random, GST_STATE_NULL, GST_STATE_PLAYING)),
        >, 0);
    if (stopped == stage->it)
      gst_element_set_state (stage->pipeline, GST_STATE_READY);
  }
  g_atomic_int_set (&stage->finished, TRUE);
  /* While paused, the sink holds the stream lock, for which an allocation query waits. */
  gst_element_set_state (stage->pipeline, GST_STATE_NULL);
  g_thread_join (asker);
  g_thread_join (setter);
}

static void
test_race (gconstpointer element)
{
  g_autoptr (Stage) stage = stage_new (element, "num-buffers=8");

  assert_plays (stage);

  guint objects = shim_counts ().objects;
  stage->seed = g_test_thorough () ? (guint32) g_test_rand_int () : g_str_hash (element);
  race (stage, g_test_thorough () ? 3000 : 16);
  assert_plays (stage);
  g_assert_cmpuint (shim_counts ().objects, ==, objects);
}

/* The buffer is no GL texture, which does not matter to an element that reads no pixels. */
static void
test_caps_features (gconstpointer element)
{
  g_autoptr (TestRig) rig = test_rig_new ("%s", (const gchar *) element);
  g_autoptr (GstCaps) caps = gst_caps_from_string (
      "video/x-raw(memory:GLMemory),format=RGBA,width=64,height=48,framerate=30/1");

  test_rig_set_caps (rig, caps);

  g_autoptr (GstBuffer) output =
      test_rig_push_buffer (rig, gst_buffer_new_allocate (NULL, 4, NULL), NULL);
  g_assert_nonnull (output);
}

static void
add_for_element (const gchar *kind, const gchar *element, GTestDataFunc test)
{
  g_autofree gchar *path = g_strdup_printf ("/%s/%s", kind, element);

  subjects_add_case (path, subject_for_element (element), g_intern_string (element), test);
}

int
main (int argc, char **argv)
{
  /* GStreamer leaks its list of log functions at each change, so this is its only entry. */
  gst_debug_remove_log_function (gst_debug_log_default);
  gst_debug_add_log_function (count_line, NULL, NULL);
  test_init (&argc, &argv);

  GList *elements = gst_registry_get_feature_list_by_plugin (gst_registry_get (), "cvcl");
  g_assert_cmpuint (g_list_length (elements), >=, 9);
  for (GList *link = elements; link; link = link->next) {
    add_for_element ("stopped", GST_OBJECT_NAME (link->data), test_stopped);
    add_for_element ("debug-category", GST_OBJECT_NAME (link->data), test_debug_category);
    add_for_element ("race", GST_OBJECT_NAME (link->data), test_race);
  }
  gst_plugin_feature_list_free (elements);
  add_for_element ("caps-features", "cvcltrack", test_caps_features);
  add_for_element ("caps-features", "cvcljsonenc", test_caps_features);
  return g_test_run ();
}
