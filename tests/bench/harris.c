/* Rows for cvclharris. */
#include "peer/harris.h"

#include "bench/bench.h"

typedef struct {
  const gchar *row, *properties;
  gint width, height; /* the picture is cut or repeated to this size */
  gboolean noise; /* in place of the picture */
  PeerHarris peer; /* zeros where OpenCV has nothing alike */
} Case;

typedef struct {
  const TestImage *image;
  PeerHarris settings;
} Peer;

static void
peer_on_cpu (gpointer data)
{
  g_array_unref (peer_harris_detect (((Peer *) data)->image, ((Peer *) data)->settings, FALSE));
}

static void
peer_on_opencl (gpointer data)
{
  g_array_unref (peer_harris_detect (((Peer *) data)->image, ((Peer *) data)->settings, TRUE));
}

static void
run_case (const Case *test)
{
  g_autofree gchar *what = g_strdup_printf (
      "%dx%d%s, %s", test->width, test->height, test->noise ? " noise" : "", test->properties);
  g_autofree gchar *picture = NULL;

  if (!bench_begin_row (test->row, what) || !(picture = bench_data_path ("bench/scene1080.png")))
    return;

  g_autoptr (TestImage) scene = test_image_load (picture);
  g_autoptr (TestImage) image = test->noise ? test_image_noise (test->width, test->height, 1)
                                            : test_image_tile (scene, test->width, test->height);
  g_autoptr (GstSample) frame = test_image_to_frame (image);
  g_autofree gchar *element = g_strconcat ("cvclharris ", test->properties, NULL);
  gdouble ours = bench_element (element, frame, NULL);
  if (test->peer.block_size)
    bench_peer (ours, peer_on_cpu, peer_on_opencl, &(Peer){ image, test->peer });
}

void
bench_harris (void)
{
  static const Case cases[] = {
    { "harris/default", "max-corners=2000", 1920, 1080, FALSE, { 2000, 0.01, 5, 3, 0.04, FALSE } },
    { "harris/subpixel", "max-corners=2000 subpixel=true", 1920, 1080, FALSE,
        { 2000, 0.01, 5, 3, 0.04, TRUE } },
    { "harris/brief", "max-corners=2000 descriptor=brief", 1920, 1080, FALSE, { 0 } },
    { "harris/gaussian", "max-corners=2000 sigma=1", 1920, 1080, FALSE, { 0 } },
    { "harris/noise", "max-corners=2000", 1920, 1080, TRUE, { 2000, 0.01, 5, 3, 0.04, FALSE } },
    { "harris/webcam", "max-corners=1000", 640, 480, FALSE, { 1000, 0.01, 5, 3, 0.04, FALSE } },
    { "harris/tenfold", "max-corners=20000", 6072, 3416, FALSE, { 0 } },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    run_case (&cases[i]);
}
