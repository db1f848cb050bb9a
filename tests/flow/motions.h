/* Videos with known motion, made from one picture. The benchmark shares them. */
#pragma once

#include <math.h>

#include "support/pictures.h"

/* What changes with each frame. */
typedef struct {
  gdouble x, y; /* pixels */
  gdouble degrees, zoom; /* about the middle */
  gdouble flicker; /* grey levels added to odd frames */
  gdouble noise; /* its standard deviation */
} Motion;

/* Moves a point of frame 0 to where it is in frame `n`. */
static inline void
motion_move (const Motion *self, gint width, gint height, gint n, gdouble *x, gdouble *y)
{
  gdouble angle = n * self->degrees * G_PI / 180, scale = pow (self->zoom, n);
  gdouble u = *x - width / 2.0, v = *y - height / 2.0;

  *x = scale * (u * cos (angle) - v * sin (angle)) + width / 2.0 + n * self->x;
  *y = scale * (u * sin (angle) + v * cos (angle)) + height / 2.0 + n * self->y;
}

/* Beyond its edges the picture is mirrored. */
static inline gdouble
motion_pixel (const TestImage *scene, gint x, gint y)
{
  x = ABS (x) % (2 * scene->width);
  y = ABS (y) % (2 * scene->height);
  return scene->pixels[MIN (y, 2 * scene->height - 1 - y) * scene->width +
      MIN (x, 2 * scene->width - 1 - x)];
}

static inline gdouble
motion_sample (const TestImage *scene, gdouble u, gdouble v)
{
  gint x = (gint) floor (u), y = (gint) floor (v);
  gdouble a = u - x, b = v - y;

  return (1 - b) * ((1 - a) * motion_pixel (scene, x, y) + a * motion_pixel (scene, x + 1, y)) +
      b * ((1 - a) * motion_pixel (scene, x, y + 1) + a * motion_pixel (scene, x + 1, y + 1));
}

/* Frame `n`. Frame 0 is the middle of the scene. */
static inline TestImage *
motion_show (const Motion *self, const TestImage *scene, gint width, gint height, gint n)
{
  TestImage *image = test_image_noise (width, height, n + 1);
  gdouble angle = n * self->degrees * G_PI / 180, scale = pow (self->zoom, -n);
  gdouble c = scale * cos (angle), s = scale * sin (angle);

  for (gint y = 0; y < height; y++)
    for (gint x = 0; x < width; x++) {
      guint8 *pixel = &image->pixels[y * width + x];
      gdouble u = x - width / 2.0 - n * self->x, v = y - height / 2.0 - n * self->y;
      gdouble value = motion_sample (
          scene, c * u + s * v + scene->width / 2.0, c * v - s * u + scene->height / 2.0);

      value += n % 2 * self->flicker + (*pixel - 127.5) / 74 * self->noise;
      *pixel = (guint8) CLAMP (value + 0.5, 0, 255);
    }
  return image;
}
