/* Choosing a device, and sharing its context and pool. */
#include "cl/context.h"

#include "support/support.h"

#define SOURCE "videotestsrc num-buffers=6 ! video/x-raw,format=NV12,width=96,height=64 ! "
#define TWO_DETECTORS SOURCE "cvclfacedetect name=a ! queue ! cvclfacedetect name=b ! fakesink"

static GstCvclContext *
context_of (GstElement *pipeline, const gchar *name)
{
  g_autoptr (GstElement) element = gst_bin_get_by_name (GST_BIN (pipeline), name);
  g_autoptr (GstPad) pad = gst_element_get_static_pad (element, "src");
  g_autoptr (GstQuery) query = gst_query_new_context (GST_CVCL_CONTEXT_TYPE);
  g_autofree gchar *device_name = NULL;
  GstContext *answer;

  g_assert_true (gst_pad_query (pad, query));
  gst_query_parse_context (query, &answer);

  GstCvclContext *context = gst_cvcl_context_from_gst_context (answer);
  g_object_get (element, "device-name", &device_name, NULL);
  g_assert_cmpstr (device_name, ==, gst_cvcl_context_get_device_name (context));
  return context;
}

/* Plays to the end, and returns the one context that both detectors used. */
static GstCvclContext *
play_shared (GstElement *pipeline)
{
  gst_element_set_state (pipeline, GST_STATE_PAUSED);

  GstCvclContext *first = context_of (pipeline, "a");
  g_autoptr (GstCvclContext) second = context_of (pipeline, "b");
  g_autoptr (GError) error = test_play (pipeline);
  g_assert_no_error (error);
  g_assert_true (first == second);
  /* The source took the pool, so the second detector found each frame on the device. */
  g_assert_cmpuint (test_stat (first, "uploads"), ==, 6);
  return first;
}

static void
test_elements_share (void)
{
  g_autoptr (GstElement) pipeline = gst_parse_launch (TWO_DETECTORS, NULL);
  GstCvclContext *context = play_shared (pipeline);

  g_assert_cmpint (GST_OBJECT_REFCOUNT_VALUE (context), ==, 1);
  gst_object_unref (context);
}

static void
test_application_supplies (void)
{
  g_autoptr (GstElement) pipeline = gst_parse_launch (TWO_DETECTORS, NULL);
  g_autoptr (GstCvclContext) own = gst_cvcl_context_new (NULL, NULL);
  g_autoptr (GstContext) wrapped = gst_cvcl_context_to_gst_context (own);

  gst_element_set_context (pipeline, wrapped);
  g_autoptr (GstCvclContext) used = play_shared (pipeline);
  g_assert_true (used == own);
}

static GstBusSyncReply
supply_on_request (GstBus *bus, GstMessage *message, gpointer wrapped)
{
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_NEED_CONTEXT)
    gst_element_set_context (GST_ELEMENT (GST_MESSAGE_SRC (message)), wrapped);
  return GST_BUS_PASS;
}

static void
test_application_answers (void)
{
  g_autoptr (GstCvclContext) own = gst_cvcl_context_new (NULL, NULL);
  g_autoptr (GstContext) wrapped = gst_cvcl_context_to_gst_context (own);
  g_autoptr (GstElement) pipeline = gst_parse_launch (TWO_DETECTORS, NULL);
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);

  gst_bus_set_sync_handler (bus, supply_on_request, wrapped, NULL);
  g_autoptr (GstCvclContext) used = play_shared (pipeline);
  g_assert_true (used == own);
}

static void
test_device_choice (void)
{
  const CvclDevice *device = &test_context ()->device;
  const gchar *kind = device->type & CL_DEVICE_TYPE_GPU ? "gpu" : "cpu";
  g_autofree gchar *numbered = g_strconcat (kind, ":0", NULL);
  g_autofree gchar *part = g_ascii_strup (device->name + 1, -1);
  const gchar *const choices[] = { kind, numbered, part };

  for (gsize i = 0; i < G_N_ELEMENTS (choices); i++) {
    g_autoptr (GstCvclContext) context = gst_cvcl_context_new (choices[i], NULL);

    g_assert_nonnull (context);
    g_assert_cmpuint (context->device.type, ==, device->type);
  }
}

static void
test_absent_device (void)
{
  g_autoptr (GstCvclContext) gpu = gst_cvcl_context_new ("gpu", NULL);
  g_autoptr (GError) error =
      test_launch (SOURCE "cvclfacedetect device=%s ! fakesink", gpu ? "gpu:99" : "gpu");

  g_assert_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND);
  test_assert_says (error, "No OpenCL device fits \"gpu");
  test_assert_says (error, gst_cvcl_context_get_device_name (test_context ()));
}

int
main (int argc, char **argv)
{
  test_init (&argc, &argv);
  g_test_add_func ("/context/elements-share", test_elements_share);
  g_test_add_func ("/context/application-supplies", test_application_supplies);
  g_test_add_func ("/context/application-answers", test_application_answers);
  g_test_add_func ("/context/device-choice", test_device_choice);
  g_test_add_func ("/context/absent-device", test_absent_device);
  return g_test_run ();
}
