/* Rows for cvclfacedetect. */
#include "bench/bench.h"
#include "peer/cascade.h"

typedef struct {
  const gchar *row, *profile;
  gint width, height; /* the picture is cut or repeated to this size */
  PeerSearch search;
} Case;

typedef struct {
  PeerCascade *cascade;
  const TestImage *image;
  PeerSearch search;
} Peer;

static void
peer_on_cpu (gpointer data)
{
  Peer *peer = data;

  g_array_unref (peer_cascade_detect (peer->cascade, peer->image, peer->search, FALSE));
}

static void
peer_on_opencl (gpointer data)
{
  Peer *peer = data;

  g_array_unref (peer_cascade_detect (peer->cascade, peer->image, peer->search, TRUE));
}

static void
run_case (const Case *test)
{
  g_autofree gchar *what = g_strdup_printf ("%dx%d, %s, scale %g, min size %d", test->width,
      test->height, test->profile, test->search.scale_factor, test->search.min_size);
  g_autofree gchar *picture = NULL;

  if (!bench_begin_row (test->row, what) || !(picture = bench_data_path ("bench/faces1080.png")))
    return;

  g_autoptr (TestImage) whole = test_image_load (picture);
  g_autoptr (TestImage) image = test_image_tile (whole, test->width, test->height);
  g_autoptr (GstSample) frame = test_image_to_frame (image);
  g_autofree gchar *path = g_build_filename ("/usr/share/opencv4", test->profile, NULL);
  g_autofree gchar *element = g_strdup_printf (
      "cvclfacedetect profile=%s scale-factor=%g min-size-width=%d min-size-height=%d", path,
      test->search.scale_factor, test->search.min_size, test->search.min_size);
  g_autoptr (PeerCascade) cascade = peer_cascade_new (path);

  gdouble ours = bench_element (element, frame, NULL);
  if (test->width <= whole->width)
    bench_peer (ours, peer_on_cpu, peer_on_opencl, &(Peer){ cascade, image, test->search });
}

void
bench_faces (void)
{
  static const Case cases[] = {
    { "faces/default", "haarcascades/haarcascade_frontalface_default.xml", 1920, 1080,
        { 1.1, 3, 24, 0 } },
    { "faces/alt2", "haarcascades/haarcascade_frontalface_alt2.xml", 1920, 1080,
        { 1.1, 3, 24, 0 } },
    { "faces/lbp", "lbpcascades/lbpcascade_frontalface.xml", 1920, 1080, { 1.1, 3, 24, 0 } },
    { "faces/webcam", "haarcascades/haarcascade_frontalface_default.xml", 640, 480,
        { 1.25, 3, 30, 0 } },
    { "faces/tenfold", "haarcascades/haarcascade_frontalface_default.xml", 6072, 3416,
        { 1.1, 3, 24, 0 } },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    run_case (&cases[i]);
}
