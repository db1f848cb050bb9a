#include "match/brute-force.h"

#include <float.h>
#include <math.h>

#define FOR_EACH_TYPE(DO) \
  DO (UINT8, guint8, 0, G_MAXUINT8, 1) \
  DO (INT8, gint8, G_MININT8, G_MAXINT8, 1) \
  DO (UINT16, guint16, 0, G_MAXUINT16, 1) \
  DO (INT16, gint16, G_MININT16, G_MAXINT16, 1) \
  DO (INT32, gint32, G_MININT32, G_MAXINT32, 1) \
  DO (FLOAT32, gfloat, -FLT_MAX, FLT_MAX, 1e-30) \
  DO (FLOAT64, gdouble, -1e300, 1e300, 1e-300)

static const struct {
  gdouble least, greatest, tiny;
} ranges[] = {
#define RANGE(NAME, Type, least, greatest, tiny) { least, greatest, tiny },
  FOR_EACH_TYPE (RANGE)
};

static gdouble
get (GstCvclDescriptorType type, gconstpointer data, gsize i)
{
#define GET(NAME, Type, ...) \
  if (type == GST_CVCL_DESCRIPTOR_TYPE_##NAME) \
    return ((const Type *) data)[i];
  FOR_EACH_TYPE (GET)
  g_assert_not_reached ();
}

static void
put (GstCvclDescriptorType type, gpointer data, gsize i, gdouble value)
{
#define PUT(NAME, Type, ...) \
  if (type == GST_CVCL_DESCRIPTOR_TYPE_##NAME) \
    ((Type *) data)[i] = (Type) value;
  FOR_EACH_TYPE (PUT)
}

static gdouble
pick (GstCvclDescriptorType type, Values values, guint kind, guint column, GRand *rand)
{
  gdouble least = ranges[type].least, greatest = ranges[type].greatest;

  if (values == VALUES_TIED)
    return (kind >> column % 3) & 1;
  if (values == VALUES_RANDOM)
    return type >= GST_CVCL_DESCRIPTOR_TYPE_FLOAT32
        ? g_rand_double_range (rand, -1, 1)
        : floor (g_rand_double_range (rand, least, greatest + 1));
  if (kind < 4)
    return kind % 2 ? least : greatest;
  if (kind < 6)
    return g_rand_boolean (rand) ? least : greatest;
  return g_rand_int_range (rand, 0, 4) * (kind == 6 ? ranges[type].tiny : 1);
}

GBytes *
brute_rows (Metric metric, guint count, Values values, guint32 seed)
{
  g_autoptr (GRand) rand = g_rand_new_with_seed (seed);
  gsize size = (gsize) count * metric.length * gst_cvcl_descriptor_type_get_size (metric.type);
  gpointer data = g_malloc (size);

  for (gsize row = 0; row < count; row++) {
    guint kind = g_rand_int_range (rand, 0, 8);

    for (guint i = 0; i < metric.length; i++)
      put (metric.type, data, row * metric.length + i, pick (metric.type, values, kind, i, rand));
  }
  return g_bytes_new_take (data, size);
}

gdouble
brute_distance (Metric metric, GBytes *query, guint q, GBytes *train, guint t)
{
  gsize row_bytes = metric.length * gst_cvcl_descriptor_type_get_size (metric.type);
  const guint8 *a = (const guint8 *) g_bytes_get_data (query, NULL) + q * row_bytes;
  const guint8 *b = (const guint8 *) g_bytes_get_data (train, NULL) + t * row_bytes;
  gboolean l1 = metric.norm == GST_CVCL_NORM_L1;
  gdouble sum = 0;

  if (metric.norm == GST_CVCL_NORM_HAMMING) {
    for (gsize i = 0; i < row_bytes; i++)
      sum += __builtin_popcount (a[i] ^ b[i]);
    return sum;
  }
  /* Only the squares of doubles can leave the range of a double. */
  gboolean wide = metric.type == GST_CVCL_DESCRIPTOR_TYPE_FLOAT64;
  for (guint i = 0; i < metric.length; i++) {
    gdouble gap = fabs (get (metric.type, a, i) - get (metric.type, b, i));

    sum = l1 ? sum + gap : wide ? hypot (sum, gap) : sum + gap * gap;
  }
  return l1 || wide ? sum : sqrt (sum);
}

static gint
by_distance (gconstpointer first, gconstpointer second)
{
  const GstCvclNeighbor *a = first, *b = second;

  return (a->distance > b->distance) - (a->distance < b->distance);
}

GArray *
brute_ranking (Metric metric, GBytes *query, guint index, GBytes *train)
{
  guint count =
      g_bytes_get_size (train) / metric.length / gst_cvcl_descriptor_type_get_size (metric.type);
  GArray *ranking = g_array_sized_new (FALSE, FALSE, sizeof (GstCvclNeighbor), count);

  for (guint t = 0; t < count; t++) {
    GstCvclNeighbor match = { index, t, brute_distance (metric, query, index, train, t) };

    g_array_append_val (ranking, match);
  }
  g_array_sort (ranking, by_distance); /* stable */
  return ranking;
}

gdouble
brute_tolerance (Metric metric)
{
  if (metric.type == GST_CVCL_DESCRIPTOR_TYPE_FLOAT64)
    return (metric.length + 4) * 0x1p-53;
  if (metric.type == GST_CVCL_DESCRIPTOR_TYPE_FLOAT32 ||
      (metric.type == GST_CVCL_DESCRIPTOR_TYPE_INT32 && metric.norm == GST_CVCL_NORM_L2))
    return (metric.length + 4) * 0x1p-24;
  return 0;
}
