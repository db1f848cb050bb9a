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
box_around (const CvclLink *links, guint count)
{
  gfloat left = links->x, right = left, top = links->y, bottom = top;

  for (guint i = 1; i < count; i++) {
    left = MIN (left, links[i].x);
    right = MAX (right, links[i].x);
    top = MIN (top, links[i].y);
    bottom = MAX (bottom, links[i].y);
  }
  return box_new (left - 0.5, top - 0.5, (gdouble) right - left + 1, (gdouble) bottom - top + 1);
}

static guint
level_of (const GstCvclPair *pair, gdouble scale)
{
  gdouble level = pair->distance * scale;

  return level < LEVELS - 1 ? (guint) level : LEVELS - 1;
}

/* `count` of the pairs, evenly spread, in pixels. */
static CvclLink *
order_by_distance (const GstCvclPair *pairs, guint n_pairs, guint count)
{
  CvclLink *links = g_new0 (CvclLink, count);
  guint starts[LEVELS + 1] = { 0 };
  guint64 step = ((guint64) n_pairs << 32) / count; /* with 32 bits of fraction */
  gdouble farthest = G_MINFLOAT;

  for (guint i = 0; i < count; i++)
    farthest = MAX (farthest, pairs[i * step >> 32].distance);

  gdouble scale = LEVELS / farthest;
  for (guint i = 0; i < count; i++)
    starts[level_of (&pairs[i * step >> 32], scale) + 1]++;
  for (guint level = 0; level < LEVELS; level++)
    starts[level + 1] += starts[level];
  for (guint i = 0; i < count; i++) {
    const GstCvclPair *pair = &pairs[i * step >> 32];

    links[starts[level_of (pair, scale)]++] = cvcl_link_of (pair);
  }
  return links;
}

/* An open-addressed table of positions. It is asked twice for each link of each frame, where a
 * GHashTable would cost more than the fit. */
typedef struct {
  guint32 x, y; /* their bits */
  guint32 uses; /* 0 in an empty slot */
} Slot;

/* The position's count of uses, in its slot or in the empty one where it belongs. */
static inline guint32 *
find_uses (Slot *slots, guint bits, gfloat x, gfloat y)
{
  guint32 key[2];

  memcpy (key, (const gfloat[2]){ x, y }, sizeof key);

  gsize at =
      (((guint64) key[0] << 32 | key[1]) * G_GUINT64_CONSTANT (0x9e3779b97f4a7c15)) >> (64 - bits);
  while (slots[at].uses && (slots[at].x != key[0] || slots[at].y != key[1]))
    at = (at + 1) & (((gsize) 1 << bits) - 1);
  slots[at].x = key[0];
  slots[at].y = key[1];
  return &slots[at].uses;
}

static void
limit_uses (CvclLinks *self, guint uses)
{
  guint bits = g_bit_storage (self->count + self->count / 2), kept = 0;
  g_autofree Slot *slots = g_new0 (Slot, (gsize) 2 << bits);

  for (const CvclLink *link = self->at; link < self->at + self->count; link++) {
    guint32 *in_frame = find_uses (slots, bits, link->x, link->y);
    guint32 *in_reference = find_uses (slots + ((gsize) 1 << bits), bits, link->u, link->v);

    if (*in_frame > 0 || *in_reference >= uses)
      continue;
    ++*in_frame;
    ++*in_reference;
    self->at[kept++] = *link;
  }
  self->count = kept;
  self->uses = uses;
}

CvclLinks
cvcl_links_new (
    const GstCvclPair *pairs, guint n_pairs, guint count, gint width, gint height, guint uses)
{
  CvclLink *at = order_by_distance (pairs, n_pairs, count);
  CvclBox from = box_new (-0.5, -0.5, width, height), to = box_around (at, count);
  CvclLinks self = { at, count, from, to, 0 };
  gdouble from_scale = 1 / from.unit, to_scale = 1 / to.unit;

  limit_uses (&self, uses);
  for (CvclLink *link = at; link < at + self.count; link++)
    *link =
        (CvclLink){ (link->u - from.centre_x) * from_scale, (link->v - from.centre_y) * from_scale,
          (link->x - to.centre_x) * to_scale, (link->y - to.centre_y) * to_scale };
  return self;
}

void
cvcl_links_make_unique (CvclLinks *self)
{
  if (self->uses > 1)
    limit_uses (self, 1);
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
