/* Frames in real CUDA, GL and DMABuf memory, and which of them an element asks for. */
#include <gst/allocators/allocators.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cl/context.h"
#include "scale/memory-checks.h"

#define RAW(memory) "video/x-raw" memory ", format=NV12, width=64, height=48, framerate=30/1"
#define ORDINARY RAW ("")
#define CUDA RAW ("(memory:CUDAMemory)")
#define GL RAW ("(memory:GLMemory)") ", texture-target=2D"
#define DMABUF RAW ("(memory:DMABuf)")

/* CUDA and GL copy on the GPU. */
static GstBuffer *
copy_on_gpu (GstBuffer *buffer)
{
  return gst_buffer_copy_deep (buffer);
}

static GstBuffer *
put_in_file (GstSample *frame)
{
  g_autoptr (GstAllocator) allocator = gst_dmabuf_allocator_new ();
  GstBuffer *buffer = gst_buffer_new ();
  gint descriptor = memfd_create ("frame", 0);
  GstMapInfo map;

  gst_buffer_map (gst_sample_get_buffer (frame), &map, GST_MAP_READ);
  g_assert_cmpint (write (descriptor, map.data, map.size), ==, map.size);
  gst_buffer_append_memory (buffer, gst_dmabuf_allocator_alloc (allocator, descriptor, map.size));
  gst_buffer_unmap (gst_sample_get_buffer (frame), &map);
  return buffer;
}

/* A shared DMABuf is painted as a copy in ordinary memory. */
static GstBuffer *
read_file (GstBuffer *buffer)
{
  GstMemory *memory = gst_buffer_peek_memory (buffer, 0);

  if (!gst_is_dmabuf_memory (memory))
    return gst_buffer_ref (buffer);

  gpointer bytes = g_malloc (memory->size);
  g_assert_cmpint (
      pread (gst_dmabuf_memory_get_fd (memory), bytes, memory->size, 0), ==, memory->size);
  return gst_buffer_new_wrapped (bytes, memory->size);
}

static gboolean
works (const gchar *uploader)
{
  g_autoptr (GstElementFactory) factory = gst_element_factory_find (uploader);
  g_autoptr (GError) error =
      factory ? test_launch ("videotestsrc num-buffers=1 ! %s ! fakesink", uploader) : NULL;

  return factory && !error;
}

static guint
count_descriptors (void)
{
  g_autoptr (GDir) descriptors = g_dir_open ("/proc/self/fd", 0, NULL);
  guint count = 0;

  while (g_dir_read_name (descriptors))
    count++;
  return count;
}

/* A descriptor of exported memory would keep that memory too. */
static void
check_restarts_leak_nothing (const MemoryKind *kind)
{
  g_autoptr (TestRig) uploader = NULL;
  g_autoptr (GstSample) frame = memory_test_frame (kind, 0);
  g_autoptr (GstSample) uploaded = memory_upload (kind, frame, &uploader);
  guint before = 0;

  for (guint run = 0; run < 4; run++) {
    TestRig *rig = test_rig_new ("cvclharris");

    gst_buffer_unref (test_rig_push (rig, uploaded, NULL));
    test_rig_free (rig);
    before = run == 0 ? count_descriptors () : before;
  }
  g_assert_cmpuint (count_descriptors (), <=, before);
}

static void
test_kind (gconstpointer data)
{
  const MemoryKind *kind = data;

  if (kind->uploader && !works (kind->uploader)) {
    g_test_skip_printf ("%s does not work here", kind->uploader);
    return;
  }
  check_results (kind);
  check_pixels (kind);
  check_painting (kind);
  if (kind->stays_on_device)
    check_restarts_leak_nothing (kind);
}

static gchar *
decode_to_json (const gchar *path, const gchar *caps, const gchar *detector)
{
  const gchar *output = test_write_file ("lines.json", "", 0);
  g_autoptr (GError) error =
      test_launch ("filesrc location=\"%s\" ! qtdemux ! h264parse ! nvh264dec "
                   "! %s ! %s ! cvcljsonenc ! filesink location=\"%s\"",
          path, caps, detector, output);
  gchar *lines = NULL;

  g_assert_no_error (error);
  g_assert_true (g_file_get_contents (output, &lines, NULL, NULL));
  return lines;
}

static void
test_decoder (gconstpointer detector)
{
  g_autoptr (GstElementFactory) decoder = gst_element_factory_find ("nvh264dec");
  g_autofree gchar *path = decoder ? test_data_path ("faces/three_faces.mp4") : NULL;

  if (!decoder)
    g_test_skip ("nvh264dec does not work here");
  if (!path)
    return;

  g_autofree gchar *expected = decode_to_json (path, "video/x-raw", detector);
  g_autofree gchar *found = decode_to_json (path, "video/x-raw(memory:CUDAMemory)", detector);
  g_assert_nonnull (strstr (expected, "\"face\""));
  g_assert_cmpstr (found, ==, expected);
}

static void
assert_choice (const gchar *offered, const gchar *downstream, const gchar *expected)
{
  g_autofree gchar *description = g_strdup_printf ("cvclharris name=first ! %s", downstream);
  g_autoptr (GstElement) pipeline = gst_parse_launch (description, NULL);
  g_autoptr (GstElement) first = gst_bin_get_by_name (GST_BIN (pipeline), "first");
  g_autoptr (GstCaps) filter = gst_caps_from_string (offered);
  g_autoptr (GstCaps) wanted = gst_caps_from_string (expected);
  g_autoptr (GstCaps) chosen = gst_pad_query_caps (first->sinkpads->data, filter);

  if (!gst_caps_is_equal (chosen, wanted))
    g_error ("before %s, the choice is %s", downstream, gst_caps_to_string (chosen));
}

static void
test_choice (void)
{
  const gchar *all = CUDA "; " GL "; " DMABUF "; " ORDINARY;

  assert_choice (all, "fakesink", CUDA "; " ORDINARY);
  assert_choice (all, "cvcltrack ! cvcljsonenc ! appsink", CUDA "; " ORDINARY);
  assert_choice (all, "cvcltrack ! queue ! appsink", ORDINARY);
  assert_choice (all, "tee name=t ! fakesink t. ! filesink", ORDINARY);
  assert_choice (all, "appsink caps=\"video/x-raw(memory:CUDAMemory)\"", CUDA);
  assert_choice (all, "appsink caps=\"video/x-raw(memory:GLMemory)\"", GL);
  assert_choice (DMABUF, "appsink", DMABUF);
  assert_choice (RAW ("(memory:GLMemory)") ", texture-target=external-oes", "fakesink", "EMPTY");
}

static void
test_pool_is_for_ordinary_memory (void)
{
  g_autoptr (TestRig) rig = test_rig_new ("cvclharris");
  g_autoptr (GstCaps) caps = gst_caps_from_string (DMABUF);
  g_autoptr (GstQuery) query = gst_query_new_allocation (caps, TRUE);

  test_rig_set_caps (rig, caps);
  g_assert_true (gst_pad_peer_query (rig->harness->srcpad, query));
  for (guint i = 0; i < gst_query_get_n_allocation_pools (query); i++) {
    g_autoptr (GstBufferPool) pool = NULL;

    gst_query_parse_nth_allocation_pool (query, i, &pool, NULL, NULL, NULL);
    g_assert_false (GST_IS_CVCL_BUFFER_POOL (pool));
  }
}

int
main (int argc, char **argv)
{
  /* Mesa's software GL, with no display. */
  g_setenv ("GST_GL_PLATFORM", "egl", FALSE);
  g_setenv ("GST_GL_WINDOW", "egl-device", FALSE);
  test_init (&argc, &argv);

  gboolean nvidia = strstr (test_context ()->device.name, "NVIDIA") != NULL;
  const MemoryKind kinds[] = {
    { "memory:CUDAMemory", GST_VIDEO_FORMAT_NV12, "cudaupload", NULL, copy_on_gpu, nvidia },
    { "memory:CUDAMemory", GST_VIDEO_FORMAT_BGRA, "cudaupload", NULL, copy_on_gpu, nvidia },
    { "memory:GLMemory", GST_VIDEO_FORMAT_NV12, "glupload", NULL, copy_on_gpu, FALSE },
    { "memory:GLMemory", GST_VIDEO_FORMAT_RGBA, "glupload", NULL, copy_on_gpu, FALSE },
    { "memory:DMABuf", GST_VIDEO_FORMAT_NV12, NULL, put_in_file, read_file, FALSE },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (kinds); i++) {
    g_autofree gchar *path = g_strdup_printf ("/memories/%s/%s",
        kinds[i].feature + strlen ("memory:"), gst_video_format_to_string (kinds[i].format));

    g_test_add_data_func (path, &kinds[i], test_kind);
  }
  g_test_add_data_func ("/memories/decoder/yunet", "cvcldetect", test_decoder);
  g_test_add_data_func (
      "/memories/decoder/cascade-and-corners", "cvclfacedetect ! cvclharris", test_decoder);
  g_test_add_func ("/memories/choice", test_choice);
  g_test_add_func ("/memories/pool-is-for-ordinary-memory", test_pool_is_for_ordinary_memory);
  return g_test_run ();
}
