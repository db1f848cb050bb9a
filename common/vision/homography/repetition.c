#include "vision/homography/repetition.h"

/* A mapping with this many times the pairs of any rival is right. */
#define CLEAR_LEAD 3
#define MIN_RIVAL_PAIRS 4
/* Inliers that are looked up in the reference, and the fewest that tell anything. */
#define MAX_PROBES 32
#define MIN_PROBES 4
/* The chance of meeting a point is measured in a disc this many times as wide. */
#define SURROUNDINGS 8
/* The part of the probes, beyond chance, that must meet a point. Noise hides some. */
#define MIN_ECHO 0.4

typedef struct {
  gfloat x, y;
} Vector;

static inline Vector
map_point (const CvclMapping *mapping, gdouble u, gdouble v)
{
  const gdouble *h = mapping->h;
  gdouble inverse = 1 / (h[6] * u + h[7] * v + h[8]);

  return (Vector){ (gfloat) ((h[0] * u + h[1] * v + h[2]) * inverse),
    (gfloat) ((h[3] * u + h[4] * v + h[5]) * inverse) };
}

static inline gfloat
squared_distance (Vector a, Vector b)
{
  return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y);
}

/* Moves *centre to the mean of the errors near it, and returns their number. */
static guint
gather (const GArray *errors, gdouble threshold, Vector *centre)
{
  gdouble x = 0, y = 0;
  guint count = 0;

  for (guint i = 0; i < errors->len; i++) {
    Vector error = g_array_index (errors, Vector, i);

    if (squared_distance (error, *centre) <= threshold * threshold) {
      x += error.x;
      y += error.y;
      count++;
    }
  }
  if (count > 0)
    *centre = (Vector){ (gfloat) (x / count), (gfloat) (y / count) };
  return count;
}

/* The commonest error, by a vote among hashed cells. Returns how many share it. */
static guint
find_shift (const GArray *errors, gdouble threshold, Vector *shift)
{
  guint bits = g_bit_storage (errors->len) + 2, most = 0;
  g_autofree guint *votes = g_new0 (guint, (gsize) 1 << bits);

  for (guint i = 0; i < errors->len; i++) {
    Vector error = g_array_index (errors, Vector, i);
    guint64 cell = (guint64) llrint (error.x / (2 * threshold)) * 0x10001 +
        (guint64) llrint (error.y / (2 * threshold));
    guint count = ++votes[cell * G_GUINT64_CONSTANT (0x9e3779b97f4a7c15) >> (64 - bits)];

    if (count > most) {
      most = count;
      *shift = error;
    }
  }
  gather (errors, 2 * threshold, shift);
  return gather (errors, threshold, shift);
}

/* Whether the mapping, with the shift, brings other points of the reference onto its inliers. */
static gboolean
has_echo (const CvclMapping *mapping, const GArray *inliers, Vector shift,
    const CvclFitReference *reference, gfloat reach)
{
  g_autofree Vector *mapped = g_new (Vector, reference->n_points);
  guint tried = MIN (inliers->len, MAX_PROBES), probes = 0, met = 0;
  gdouble chance = 0;

  for (guint i = 0; i < reference->n_points; i++)
    mapped[i] = map_point (mapping, reference->points[i].x, reference->points[i].y);
  for (gsize i = 0; i < tried; i++) {
    Vector inlier = g_array_index (inliers, Vector, i * inliers->len / tried);
    Vector probe = { inlier.x - shift.x, inlier.y - shift.y };
    guint near = 0, around = 0;

    if (!cvcl_mapping_covers (mapping, reference->width, reference->height, probe.x, probe.y))
      continue;
    for (guint k = 0; k < reference->n_points; k++) {
      gfloat square = squared_distance (mapped[k], probe);

      near += square <= reach * reach;
      around += square <= SURROUNDINGS * SURROUNDINGS * reach * reach;
    }
    probes++;
    met += near > 0;
    chance += -expm1 (-(gdouble) around / (SURROUNDINGS * SURROUNDINGS));
  }
  return probes >= MIN_PROBES && met - chance >= MIN_ECHO * (probes - chance);
}

gboolean
cvcl_mapping_is_ambiguous (const CvclMapping *self, const GstCvclPair *pairs, guint n_pairs,
    const CvclFitReference *reference, gdouble threshold)
{
  g_autoptr (GArray) inliers = g_array_new (FALSE, FALSE, sizeof (Vector));
  g_autoptr (GArray) errors = g_array_sized_new (FALSE, FALSE, sizeof (Vector), n_pairs);
  Vector shift = { 0, 0 };

  for (const GstCvclPair *pair = pairs; pair < pairs + n_pairs; pair++) {
    Vector point = { pair->x, pair->y };
    Vector mapped = map_point (self, pair->reference_x, pair->reference_y);
    gdouble square = squared_distance (point, mapped) / (threshold * threshold);

    if (square <= 1)
      g_array_append_val (inliers, point);
    else if (square > 4 && square < 1e12)
      g_array_append_vals (errors, &(Vector){ point.x - mapped.x, point.y - mapped.y }, 1);
  }

  guint enough = MAX (inliers->len / CLEAR_LEAD, MIN_RIVAL_PAIRS);
  return errors->len >= enough && find_shift (errors, threshold, &shift) >= enough &&
      has_echo (self, inliers, shift, reference, (gfloat) MIN (threshold / 2, 1.5));
}
