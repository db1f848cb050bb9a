/* Prints the faces in each frame of a video file or a camera's URI.
 *
 *   cc faces.c -o faces $(pkg-config --cflags --libs gstreamer-cvcl-1.0)
 *   ./faces video.mkv
 */
#include <gst/cvcl/cvcl.h>

/* Runs in the streaming thread. */
static void
on_frame (GstElement *sink, GstBuffer *frame, GstPad *pad, gpointer unused)
{
  g_autoptr (GstCvclObjects) result = gst_buffer_get_cvcl_objects (frame, 0);
  guint n_faces = 0;
  const GstCvclObject *faces = result ? gst_cvcl_objects_get_objects (result, &n_faces) : NULL;

  for (guint i = 0; i < n_faces; i++)
    g_print ("%" GST_TIME_FORMAT " %s %d %d %d %d\n", GST_TIME_ARGS (GST_BUFFER_PTS (frame)),
        faces[i].label, faces[i].x, faces[i].y, faces[i].width, faces[i].height);
}

static gboolean
print_faces (const gchar *video, GError **error)
{
  /* Optional: without a context of ours, the elements make one. NULL picks the best device. */
  g_autoptr (GstCvclContext) device = gst_cvcl_context_new (NULL, error);
  if (!device)
    return FALSE;
  g_autofree gchar *uri =
      gst_uri_is_valid (video) ? g_strdup (video) : gst_filename_to_uri (video, error);
  if (!uri)
    return FALSE;
  g_autoptr (GstElement) pipeline = gst_parse_launch_full (
      "uridecodebin name=source ! videoconvert ! cvclfacedetect ! fakesink name=sink", NULL,
      GST_PARSE_FLAG_FATAL_ERRORS, error);
  if (!pipeline)
    return FALSE;

  g_autoptr (GstContext) context = gst_cvcl_context_to_gst_context (device);
  g_autoptr (GstElement) source = gst_bin_get_by_name (GST_BIN (pipeline), "source");
  g_autoptr (GstElement) sink = gst_bin_get_by_name (GST_BIN (pipeline), "sink");
  gst_element_set_context (pipeline, context);
  g_object_set (source, "uri", uri, NULL);
  g_object_set (sink, "signal-handoffs", TRUE, NULL);
  g_signal_connect (sink, "handoff", G_CALLBACK (on_frame), NULL);

  g_printerr ("Running on %s\n", gst_cvcl_context_get_device_name (device));
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  g_autoptr (GstMessage) end = gst_bus_timed_pop_filtered (
      GST_ELEMENT_BUS (pipeline), GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  gst_element_set_state (pipeline, GST_STATE_NULL);
  if (GST_MESSAGE_TYPE (end) == GST_MESSAGE_ERROR)
    gst_message_parse_error (end, error, NULL);
  return GST_MESSAGE_TYPE (end) == GST_MESSAGE_EOS;
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;

  gst_init (&argc, &argv);
  if (argc != 2) {
    g_printerr ("Usage: %s VIDEO\n", argv[0]);
    return 2;
  }
  if (!print_faces (argv[1], &error)) {
    g_printerr ("%s\n", error->message);
    return 1;
  }
  return 0;
}
