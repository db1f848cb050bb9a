#include "vision/homography/links.h"

#include <math.h>
#include <string.h>

/* Distances are ordered only to this many levels, which takes linear time. */
#define LEVELS 1024

static CvclBox
box_new (gdouble left, gdouble top, gdouble width, gdouble height)
{
  gdouble side = MAX (width, height);

  return (CvclBox){ left + width / 2, top + height / 2, side / 2, width / side, height / side };
}

static CvclBox
box_around (const GstCvclPair *pairs, guint n_pairs)
{
  gfloat left = pairs->x, right = left, top = pairs->y, bottom = top;

  for (guint i = 1; i < n_pairs; i++) {
    left = MIN (left, pairs[i].x);
    right = MAX (right, pairs[i].x);
    top = MIN (top, pairs[i].y);
    bottom = MAX (bottom, pairs[i].y);
  }
  return box_new (left - 0.5, top - 0.5, (gdouble) right - left + 1, (gdouble) bottom - top + 1);
}

static guint
level_of (const GstCvclPair *pair, gdouble scale)
{
  gdouble level = pair->distance * scale;

  return level < LEVELS - 1 ? (guint) level : LEVELS - 1;
}

static guint *
order_by_distance (const GstCvclPair *pairs, guint n_pairs)
{
  guint *order = g_new0 (guint, n_pairs), starts[LEVELS + 1] = { 0 };
  gdouble farthest = G_MINFLOAT;

  for (guint i = 0; i < n_pairs; i++)
    farthest = MAX (farthest, pairs[i].distance);

  gdouble scale = LEVELS / farthest;
  for (guint i = 0; i < n_pairs; i++)
    starts[level_of (&pairs[i], scale) + 1]++;
  for (guint level = 0; level < LEVELS; level++)
    starts[level + 1] += starts[level];
  for (guint i = 0; i < n_pairs; i++)
    order[starts[level_of (&pairs[i], scale)]++] = i;
  return order;
}

/* A position's bits, inverted so that no finite one is 0. */
static guint64
position_key (gfloat x, gfloat y)
{
  const gfloat both[2] = { x, y };
  guint64 key;

  memcpy (&key, both, sizeof key);
  return ~key;
}

/* The slot of an open-addressed set that holds the key, or the empty one where it belongs. This
 * runs twice for each pair of each frame, where a GHashTable would cost more than the fit. */
static guint64 *
find_slot (guint64 *slots, guint bits, guint64 key)
{
  gsize at = (key * G_GUINT64_CONSTANT (0x9e3779b97f4a7c15)) >> (64 - bits);

  while (slots[at] && slots[at] != key)
    at = (at + 1) & (((gsize) 1 << bits) - 1);
  return &slots[at];
}

CvclLinks
cvcl_links_new (const GstCvclPair *pairs, guint n_pairs, gint width, gint height)
{
  CvclBox from = box_new (-0.5, -0.5, width, height), to = box_around (pairs, n_pairs);
  CvclLinks self = { g_new (CvclLink, n_pairs), 0, from, to };
  gdouble from_scale = 1 / from.unit, to_scale = 1 / to.unit;
  guint bits = g_bit_storage (n_pairs + n_pairs / 2);
  g_autofree guint64 *taken = g_new0 (guint64, (gsize) 2 << bits);
  g_autofree guint *order = order_by_distance (pairs, n_pairs);

  for (guint i = 0; i < n_pairs; i++) {
    const GstCvclPair *pair = &pairs[order[i]];
    guint64 here = position_key (pair->x, pair->y);
    guint64 there = position_key (pair->reference_x, pair->reference_y);
    guint64 *in_frame = find_slot (taken, bits, here);
    guint64 *in_reference = find_slot (taken + ((gsize) 1 << bits), bits, there);

    if (*in_frame || *in_reference)
      continue;
    *in_frame = here;
    *in_reference = there;
    self.at[self.count++] = (CvclLink){ (pair->reference_x - from.centre_x) * from_scale,
      (pair->reference_y - from.centre_y) * from_scale, (pair->x - to.centre_x) * to_scale,
      (pair->y - to.centre_y) * to_scale };
  }
  return self;
}

CvclLinks
cvcl_links_thin (const CvclLinks *self, guint count, guint leading)
{
  CvclLinks thin = *self;

  thin.count = MIN (count, self->count);
  thin.at = g_memdup2 (self->at, thin.count * sizeof *thin.at);
  for (guint64 i = leading; i < thin.count; i++)
    thin.at[i] =
        self->at[leading + (i - leading) * (self->count - leading) / (thin.count - leading)];
  return thin;
}

void
cvcl_links_clear (CvclLinks *self)
{
  g_clear_pointer (&self->at, g_free);
}
