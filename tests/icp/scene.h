/* Ray-traced depth and colour frames, with the element's default intrinsics and depth scale. */
#pragma once

#include "icp/tracker.h"

typedef enum {
  TEST_SHAPE_ROOM, /* a corner with balls in it, one to three metres away */
  TEST_SHAPE_CAVE, /* other balls, unrelated to the room */
  TEST_SHAPE_WALL, /* one tilted plane */
  TEST_SHAPE_NOTHING,
} TestShape;

typedef struct {
  TestShape shape;
  gint width, height;
  guint texture; /* which pattern; 0 for plain grey */
  gdouble depth_noise, color_noise; /* standard deviations, in millimetres and levels */
  guint32 seed; /* of the noise */
} TestScene;

/* GRAY16_LE and RGB, seen from this camera-to-world pose. */
TestRgbd test_scene_render (const TestScene *scene, CvclMotion camera);

typedef struct {
  gdouble k1, k2, p1, p2, k3; /* OpenCV's distortion */
  gdouble sweep[3]; /* how far the camera moves between its first row and its last, in metres */
} TestOptics;

TestRgbd test_scene_render_through (const TestScene *scene, CvclMotion camera, TestOptics optics);

/* Step `index` of a camera path that moves about 15 mm and 1 degree a step, from no motion. */
CvclMotion test_scene_path (gdouble index);

/* The pixels of a frame that nothing else refers to, and their stride. */
guint8 *test_frame_pixels (GstSample *frame, gint *stride);
