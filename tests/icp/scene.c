#include "icp/scene.h"

#include <math.h>

/* A plane is normal . p = distance; a ball is a centre and a radius. Lists end in zeros. */
typedef struct {
  gdouble planes[4][4], balls[6][4];
} Shape;

static const Shape shapes[] = {
  [TEST_SHAPE_ROOM] = { { { 0.6, 0, 0.8, 2.2 }, { -0.8, 0, 0.6, 1.9 }, { 0, 0.96, 0.28, 1.2 } },
      { { -0.4, 0.2, 1.5, 0.25 }, { 0.35, -0.2, 1.7, 0.3 }, { 0.2, 0.3, 1.2, 0.15 } } },
  [TEST_SHAPE_CAVE] = { { { 0, -0.6, 0.8, 2.4 } },
      { { 0.5, 0.3, 1.4, 0.45 }, { -0.5, -0.4, 2, 0.5 }, { -0.1, 0.1, 0.9, 0.12 },
          { 0.7, -0.6, 2.2, 0.4 }, { -0.9, 0.7, 2.6, 0.6 } } },
  [TEST_SHAPE_WALL] = { { { 0.28, 0, 0.96, 1.5 } }, { { 0 } } },
  [TEST_SHAPE_NOTHING] = { { { 0 } }, { { 0 } } },
};

static gdouble
dot (const gdouble *a, const gdouble *b)
{
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/* How many times `ray` fits between the origin and the first surface; 0 if there is none. */
static gdouble
trace (const Shape *shape, const gdouble *origin, const gdouble *ray)
{
  gdouble nearest = INFINITY;

  for (const gdouble (*plane)[4] = shape->planes; (*plane)[3] > 0; plane++) {
    gdouble t = ((*plane)[3] - dot (*plane, origin)) / dot (*plane, ray);

    nearest = t > 0 && t < nearest ? t : nearest;
  }
  for (const gdouble (*ball)[4] = shape->balls; (*ball)[3] > 0; ball++) {
    gdouble to[3] = { (*ball)[0] - origin[0], (*ball)[1] - origin[1], (*ball)[2] - origin[2] };
    gdouble a = dot (ray, ray), b = dot (ray, to);
    gdouble root = b * b - a * (dot (to, to) - (*ball)[3] * (*ball)[3]);

    if (root > 0 && b > sqrt (root))
      nearest = MIN (nearest, (b - sqrt (root)) / a);
  }
  return nearest < 60 ? nearest : 0;
}

#define WAVES 4

static void
paint (gdouble waves[WAVES][4], const gdouble *point, gdouble *rgb)
{
  gdouble w[WAVES];

  for (gint i = 0; i < WAVES; i++)
    w[i] = sinf ((float) (dot (waves[i], point) + waves[i][3]));
  for (gint c = 0; c < 3; c++)
    rgb[c] = 128 + 45 * w[c] + 25 * w[(c + 1) % 3] + 40 * w[3];
}

static gdouble
noise (GRand *rand, gdouble sigma)
{
  return sigma > 0 ? (g_rand_double (rand) - g_rand_double (rand)) * sqrt (6) * sigma : 0;
}

static GstSample *
new_frame (GstVideoFormat format, gint width, gint height)
{
  GstVideoInfo info;

  gst_video_info_set_format (&info, format, width, height);
  info.fps_n = 30;

  g_autoptr (GstCaps) caps = gst_video_info_to_caps (&info);
  g_autoptr (GstBuffer) buffer = gst_buffer_new_wrapped (g_malloc0 (info.size), info.size);
  return gst_sample_new (buffer, caps, NULL, NULL);
}

guint8 *
test_frame_pixels (GstSample *frame, gint *stride)
{
  GstBuffer *buffer = gst_sample_get_buffer (frame);
  GstVideoInfo info;
  GstMapInfo map;

  g_assert_true (gst_video_info_from_caps (&info, gst_sample_get_caps (frame)));
  g_assert_true (gst_buffer_map (buffer, &map, GST_MAP_READ));
  guint8 *pixels = map.data;
  gst_buffer_unmap (buffer, &map);
  *stride = info.stride[0];
  return pixels;
}

/* Turns the ray of a pixel into the one that the lens bends there. */
static void
undistort (const TestOptics *o, gdouble *ray)
{
  gdouble seen_x = ray[0], seen_y = ray[1];

  for (gint i = 0; i < 10; i++) {
    gdouble x = ray[0], y = ray[1], r2 = x * x + y * y;
    gdouble radial = 1 + o->k1 * r2 + o->k2 * r2 * r2 + o->k3 * r2 * r2 * r2;

    ray[0] = (seen_x - 2 * o->p1 * x * y - o->p2 * (r2 + 2 * x * x)) / radial;
    ray[1] = (seen_y - 2 * o->p2 * x * y - o->p1 * (r2 + 2 * y * y)) / radial;
  }
}

TestRgbd
test_scene_render (const TestScene *scene, CvclMotion camera)
{
  return test_scene_render_through (scene, camera, (TestOptics){ 0 });
}

TestRgbd
test_scene_render_through (const TestScene *scene, CvclMotion camera, TestOptics optics)
{
  TestRgbd frame = { new_frame (GST_VIDEO_FORMAT_GRAY16_LE, scene->width, scene->height),
    new_frame (GST_VIDEO_FORMAT_RGB, scene->width, scene->height) };
  g_autoptr (GRand) rand = g_rand_new_with_seed (scene->texture);
  gdouble focal_length = 525.0 * scene->width / 640, waves[WAVES][4];
  CvclMotion turn = camera;
  gint depth_stride, color_stride;
  guint8 *depths = test_frame_pixels (frame.depth, &depth_stride);
  guint8 *colors = test_frame_pixels (frame.color, &color_stride);

  for (gint i = 0; i < WAVES * 4; i++)
    waves[i / 4][i % 4] = scene->texture ? g_rand_double_range (rand, -25, 25) : 0;
  g_rand_set_seed (rand, scene->seed);
  memset (turn.translation, 0, sizeof turn.translation);

  for (gint i = 0; i < scene->width * scene->height; i++) {
    gint x = i % scene->width, y = i / scene->width;
    gdouble ray[3] = { (x - (scene->width - 1) / 2.0) / focal_length,
      (y - (scene->height - 1) / 2.0) / focal_length, 1 };
    gdouble rgb[3], origin[3];

    for (gint c = 0; c < 3; c++)
      origin[c] = camera.translation[c] + ((y + 0.5) / scene->height - 0.5) * optics.sweep[c];
    if (optics.k1 != 0)
      undistort (&optics, ray);
    cvcl_motion_apply (&turn, ray, ray);

    gdouble z = trace (&shapes[scene->shape], origin, ray);
    paint (waves,
        (gdouble[]){ origin[0] + z * ray[0], origin[1] + z * ray[1], origin[2] + z * ray[2] }, rgb);
    GST_WRITE_UINT16_LE (depths + (gsize) y * depth_stride + 2 * x,
        z > 0 ? lround (1000 * z + noise (rand, scene->depth_noise)) : 0);
    for (gint c = 0; c < 3; c++)
      colors[(gsize) y * color_stride + 3 * x + c] =
          (guint8) fmin (fmax (rgb[c] + noise (rand, scene->color_noise) + 0.5, 0), 255);
  }
  return frame;
}

CvclMotion
test_scene_path (gdouble index)
{
  return test_motion (index, (gdouble[]){ 0.5, 1, 0.3 * index },
      (gdouble[]){ 0.012 * index, -0.02 * sin (0.3 * index), 0.007 * index });
}
