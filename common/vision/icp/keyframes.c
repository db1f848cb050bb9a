#include "vision/icp/keyframes.h"

#include <math.h>

/* One more registration in a keyframe's past counts as much as this share of the reach. So a camera
 * that comes back takes up the older keyframe, and sheds the drift of its excursion. */
#define HOP_COST 0.3
#define REST_FRAMES 30

#define FOR_EACH(keyframe, self) \
  for (CvclKeyframe *keyframe = (self)->entries; keyframe < (self)->entries + (self)->capacity; \
       keyframe++)

void
cvcl_keyframes_reset (CvclKeyframes *self, guint capacity)
{
  *self = (CvclKeyframes){ .capacity = MIN (capacity, CVCL_MAX_KEYFRAMES) };
}

gdouble
cvcl_keyframes_distance (const CvclKeyframe *keyframe, const CvclMotion *pose)
{
  CvclMotion motion = cvcl_motion_between (keyframe->place.pose, *pose);
  gdouble depth = keyframe->place.depth, centre[3] = { 0, 0, depth }, moved2 = 0;

  cvcl_motion_apply (&motion, centre, centre);
  centre[2] -= depth;
  for (gint i = 0; i < 3; i++)
    moved2 += (pow (centre[i], 2) + pow (motion.translation[i], 2)) / 2;
  return sqrt (moved2 / (depth * depth) + pow (cvcl_motion_get_angle (&motion) / 2, 2));
}

CvclKeyframe *
cvcl_keyframes_choose (CvclKeyframes *self, const CvclPlace *place, gdouble reach)
{
  CvclKeyframe *best = NULL;
  gdouble least = INFINITY;

  FOR_EACH (keyframe, self)
  {
    if (!keyframe->used || keyframe->rests_until > self->clock ||
        keyframe->place.segment != place->segment)
      continue;

    gdouble share = cvcl_keyframes_distance (keyframe, &place->pose) / reach;
    gdouble cost = share + HOP_COST * keyframe->place.hops;
    if (share < 1 && cost < least) {
      least = cost;
      best = keyframe;
    }
  }
  return best;
}

static gint
compare_nearness (gconstpointer first, gconstpointer second, gpointer data)
{
  const CvclKeyframe *a = *(CvclKeyframe *const *) first, *b = *(CvclKeyframe *const *) second;
  const CvclPlace *place = data;
  gint foreign = (a->place.segment != place->segment) - (b->place.segment != place->segment);
  gdouble farther =
      cvcl_keyframes_distance (a, &place->pose) - cvcl_keyframes_distance (b, &place->pose);

  return foreign ? foreign : (farther > 0) - (farther < 0);
}

guint
cvcl_keyframes_list (CvclKeyframes *self, const CvclPlace *place, CvclKeyframe **sorted)
{
  g_autoptr (GPtrArray) used = g_ptr_array_new ();

  FOR_EACH (keyframe, self)
  {
    if (keyframe->used)
      g_ptr_array_add (used, keyframe);
  }
  g_ptr_array_sort_with_data (used, compare_nearness, (gpointer) place);
  for (guint i = 0; i < used->len; i++)
    sorted[i] = used->pdata[i];
  return used->len;
}

/* A keyframe is worth keeping if no older one shows the same, and if it has been of use lately. So
 * a long walk leaves them dense near the camera and sparse behind it. */
static gdouble
worth (const CvclKeyframes *self, const CvclKeyframe *keyframe)
{
  gdouble apart = G_PI;

  for (const CvclKeyframe *other = self->entries; other < self->entries + self->capacity; other++) {
    if (other != keyframe && other->used && other->place.segment == keyframe->place.segment &&
        other->place.hops <= keyframe->place.hops)
      apart = MIN (apart, cvcl_keyframes_distance (other, &keyframe->place.pose));
  }
  return apart / (gdouble) (self->clock - keyframe->used + 1);
}

CvclKeyframe *
cvcl_keyframes_add (CvclKeyframes *self, const CvclIcpView *view, const CvclPlace *place)
{
  CvclKeyframe *entry = self->entries;
  gdouble least = INFINITY;

  FOR_EACH (keyframe, self)
  {
    gdouble value = keyframe->used ? worth (self, keyframe) : -1;

    if (value < least) {
      least = value;
      entry = keyframe;
    }
  }
  entry->target = (CvclIcpTarget){ 1 + (entry - self->entries), view->camera, view->has_color };
  entry->place = *place;
  entry->rests_until = 0;
  cvcl_keyframes_touch (self, entry);
  return entry;
}

void
cvcl_keyframes_touch (CvclKeyframes *self, CvclKeyframe *keyframe)
{
  keyframe->used = ++self->clock;
}

void
cvcl_keyframes_rest (CvclKeyframes *self, CvclKeyframe *keyframe)
{
  keyframe->rests_until = self->clock + REST_FRAMES;
}
