#include "reference.h"

#include <math.h>

#define SIGMA 1.6
#define LENGTH 272

static gint
mirror (gint index, gint size)
{
  return index < 0 ? -index : index >= size ? 2 * (size - 1) - index : index;
}

/* Blurs along the rows, and transposes. */
static gdouble *
blur_rows (const gdouble *in, gint width, gint height, gdouble sigma)
{
  gdouble *out = g_new (gdouble, (gsize) width * height);
  gint radius = (gint) lrint (8 * sigma + 1) / 2;

  for (gint y = 0; y < height; y++)
    for (gint x = 0; x < width; x++) {
      gdouble sum = 0, weights = 0;

      for (gint k = -radius; k <= radius; k++) {
        gdouble weight = exp (-k * k / (2 * sigma * sigma));

        sum += weight * in[y * width + mirror (x + k, width)];
        weights += weight;
      }
      out[x * height + y] = sum / weights;
    }
  return out;
}

Reference *
reference_new (const TestImage *image)
{
  Reference *self = g_new0 (Reference, 1);
  g_autofree gdouble *pixels = g_new0 (gdouble, (gsize) image->width * image->height);
  gdouble present = 0.5;

  self->width = image->width;
  self->height = image->height;
  for (gint i = 0; i < image->width * image->height; i++)
    pixels[i] = image->pixels[i];
  for (gint layer = 0; layer < 4; layer++) {
    gdouble wanted = SIGMA * exp2 (layer / 3.0), sigma = sqrt (wanted * wanted - present * present);
    g_autofree gdouble *turned =
        blur_rows (layer ? self->layers[layer - 1] : pixels, self->width, self->height, sigma);

    self->layers[layer] = blur_rows (turned, self->height, self->width, sigma);
    present = wanted;
  }
  return self;
}

void
reference_free (Reference *self)
{
  for (gsize i = 0; i < G_N_ELEMENTS (self->layers); i++)
    g_free (self->layers[i]);
  g_free (self);
}

/* Shares `weight` between the two of `count` circular bins that lie around an angle. */
static void
share_around (gdouble radians, gint count, gdouble weight, gint *bins, gdouble *weights)
{
  gdouble position = fmod (radians / (2 * G_PI) + 4, 1) * count;

  bins[0] = (gint) position;
  bins[1] = (bins[0] + 1) % count;
  weights[1] = weight * (position - bins[0]);
  weights[0] = weight - weights[1];
}

static void
add_to_ring (gdouble *bins, gint ring, gdouble bearing, gdouble direction, gdouble weight)
{
  gint sectors[2], directions[2];
  gdouble shares[2], parts[2];

  if (ring < 0 || ring > 2)
    return;
  share_around (bearing, 8, weight, sectors, shares);
  for (gint i = 0; i < 2; i++) {
    share_around (direction, 16, shares[i], directions, parts);
    for (gint j = 0; j < 2; j++)
      bins[(ring ? 16 + 16 * (8 * (ring - 1) + sectors[i]) : 0) + directions[j]] += parts[j];
  }
}

static void
scale_to (gdouble *bins, gdouble norm, gdouble limit)
{
  gdouble squares = 0;

  for (gint i = 0; i < LENGTH; i++)
    squares += bins[i] * bins[i];
  for (gint i = 0; i < LENGTH; i++)
    bins[i] = MIN (bins[i] * norm / sqrt (squares), limit);
}

gboolean
reference_gloh (const Reference *self, GstCvclPoint point, gdouble *bins)
{
  gdouble sigma = point.size / 2, theta = -point.angle * G_PI / 180;
  gint layer = (gint) lrint (3 * log2 (sigma / SIGMA));
  gint radius = (gint) lrint (3 * sigma * G_SQRT2 * 2.5);

  if (layer > 3)
    return FALSE;
  memset (bins, 0, LENGTH * sizeof *bins);
  for (gint i = -radius; i <= radius; i++)
    for (gint j = -radius; j <= radius; j++) {
      gint x = (gint) lrintf (point.x) + j, y = (gint) lrintf (point.y) + i;

      if (i * i + j * j > radius * radius || x < 1 || y < 1 || x > self->width - 2 ||
          y > self->height - 2)
        continue;

      const gdouble *pixel = self->layers[layer] + y * self->width + x;
      gdouble gx = pixel[1] - pixel[-1], gy = pixel[-self->width] - pixel[self->width];
      gdouble rho = 15 * hypot (i, j) / radius, weight = hypot (gx, gy) * exp (-rho / 7.5);
      gdouble rings = rho < 6 ? rho / 6 : rho < 11 ? 1 + (rho - 6) / 5 : 2 + (rho - 11) / 4;
      gint ring = MIN ((gint) rings, 2);
      gdouble phi = rings - ring, bearing = atan2 (i, j) + theta,
              direction = atan2 (gy, gx) - theta;

      add_to_ring (bins, ring, bearing, direction, weight * (1 - phi));
      add_to_ring (bins, phi > 0.5001 ? ring + 1 : ring - 1, bearing, direction, weight * phi);
    }
  scale_to (bins, 1, 0.2);
  scale_to (bins, 512, 255);
  return TRUE;
}
