#include "base/interlacing.h"

#include "draw/hide.h"
#include "frame/map.h"
#include "results/objects/private.h"

#define SAME_THING 0.2 /* overlap */
#define SAME_PLACE 0.8

void
cvcl_interlacing_ask (CvclInterlacing *self, GstPad *source)
{
  g_autoptr (GstQuery) query =
      gst_query_new_custom (GST_QUERY_CUSTOM, gst_structure_new_empty (CVCL_HIDING_QUERY));

  self->hiding = gst_pad_peer_query (source, query);
}

/* A frame in CUDA memory has to be downloaded for this. That is worth it only if it is tagged as
 * interlaced, or will be downloaded to be hidden. */
static gboolean
is_combed (CvclInterlacing *self, GstBuffer *buffer, const GstVideoInfo *info)
{
  GstVideoFrame pixels;

  if (info->interlace_mode == GST_VIDEO_INTERLACE_MODE_ALTERNATE ||
      (!self->hiding && !GST_VIDEO_INFO_IS_INTERLACED (info) &&
          gst_memory_is_type (gst_buffer_peek_memory (buffer, 0), CVCL_CUDA_MEMORY_TYPE)) ||
      !cvcl_frame_map (&pixels, info, buffer, GST_MAP_READ, NULL))
    return FALSE;
  self->watch.suspect |= GST_VIDEO_INFO_IS_INTERLACED (info);

  gboolean combed = cvcl_comb_watch_sees (&self->watch, &pixels, self->hiding);
  gst_video_frame_unmap (&pixels);
  return combed;
}

typedef struct {
  CvclInterlacing *self;
  GstBuffer *buffer;
  const GstVideoInfo *info;
  gboolean combed;
} Check;

static void
run_check (gpointer data)
{
  Check *check = data;

  check->combed = is_combed (check->self, check->buffer, check->info);
}

/* A copy in ordinary memory, with the results that `within` reads, and one field in all its rows.
 */
static GstBuffer *
copy_field (GstBuffer *buffer, const GstVideoInfo *info, guint field, GError **error)
{
  g_autoptr (GstBuffer) copy = gst_buffer_new ();
  GstVideoFrame pixels;
  gpointer bytes;
  gsize size;

  gst_buffer_extract_dup (buffer, 0, gst_buffer_get_size (buffer), &bytes, &size);
  gst_buffer_copy_into (copy, buffer, GST_BUFFER_COPY_METADATA | GST_BUFFER_COPY_MEMORY, 0, -1);
  gst_buffer_replace_all_memory (
      copy, gst_memory_new_wrapped (0, bytes, size, 0, size, bytes, g_free));
  if (!cvcl_frame_map (&pixels, info, copy, GST_MAP_READWRITE, error))
    return NULL;
  cvcl_field_spread (&pixels, field);
  gst_video_frame_unmap (&pixels);
  return g_steal_pointer (&copy);
}

static gdouble
overlap_of (const GstCvclObject *a, const GstCvclObject *b)
{
  return a->label == b->label && a->parent == b->parent
      ? cvcl_region_overlap (&(CvclRegion){ a->x, a->y, a->width, a->height },
            &(CvclRegion){ b->x, b->y, b->width, b->height })
      : 0;
}

/* Each object of a field grows the one that it overlaps most, or else is added. */
static void
join (GstCvclObjects *all, const GstCvclObjects *field)
{
  guint known = all->objects->len;
  g_autofree gboolean *taken = g_new0 (gboolean, known + 1);

  for (guint i = 0; i < field->objects->len; i++) {
    const GstCvclObject *object = cvcl_objects_at (field, i);
    guint best = known;
    gdouble most = SAME_THING;

    for (guint k = 0; k < known; k++) {
      gdouble overlap = taken[k] ? 0 : overlap_of (cvcl_objects_at (all, k), object);

      if (overlap > most) {
        most = overlap;
        best = k;
      }
    }
    taken[best] = TRUE;
    if (best == known) {
      cvcl_objects_append (all, object, cvcl_objects_row (field, i));
    } else if (most < SAME_PLACE) {
      GstCvclObject *old = cvcl_objects_at (all, best);
      gint right = MAX (old->x + old->width, object->x + object->width);
      gint bottom = MAX (old->y + old->height, object->y + object->height);

      old->x = MIN (old->x, object->x);
      old->y = MIN (old->y, object->y);
      old->width = right - old->x;
      old->height = bottom - old->y;
      old->confidence = MAX (old->confidence, object->confidence);
    }
  }
}

static gint
most_confident_first (gconstpointer first, gconstpointer second)
{
  const GstCvclObject *a = *(GstCvclObject *const *) first, *b = *(GstCvclObject *const *) second;

  return (a->confidence < b->confidence) - (a->confidence > b->confidence);
}

static GstCvclObjects *
sorted (GstCvclObjects *all)
{
  GstCvclObjects *result = cvcl_objects_begin_like (all);
  g_autoptr (GPtrArray) order = g_ptr_array_new ();

  for (guint i = 0; i < all->objects->len; i++)
    g_ptr_array_add (order, cvcl_objects_at (all, i));
  g_ptr_array_sort (order, most_confident_first);
  for (guint i = 0; i < order->len; i++) {
    const GstCvclObject *object = order->pdata[i];

    cvcl_objects_append (result, object, cvcl_objects_row (all, object - cvcl_objects_at (all, 0)));
  }
  return result;
}

gboolean
cvcl_interlacing_search (CvclInterlacing *self, GstElement *element, CvclDetector *detector,
    const gchar *source, CvclFrame *frame, GstBuffer *buffer, const GstVideoInfo *info,
    GstCvclObjects **found, GError **error)
{
  Check check = { self, buffer, info, FALSE };

  /* The whole frame in any case, which shows small things that stand still at twice the resolution.
   */
  detector->meanwhile = run_check;
  detector->meanwhile_data = &check;

  gboolean searched = cvcl_search_run (element, detector, source, frame, buffer, found, error);
  detector->meanwhile = NULL;
  detector->meanwhile_data = NULL;
  if (!searched || !*found || !check.combed)
    return searched;

  g_autoptr (GstCvclObjects) whole = g_steal_pointer (found);
  if (!cvcl_frame_close (frame, error))
    return FALSE;

  g_autoptr (GstCvclObjects) all = cvcl_objects_begin_like (whole);
  cvcl_objects_append_all (all, whole);
  for (guint parity = 0; parity < 2; parity++) {
    g_autoptr (GstBuffer) copy = copy_field (buffer, info, parity, error);
    g_autoptr (GstCvclObjects) field = NULL;
    gboolean ok = copy && cvcl_frame_open (frame, copy, info, error) &&
        cvcl_search_run (element, detector, source, frame, copy, &field, error);

    if (!cvcl_frame_close (frame, ok ? error : NULL) || !ok)
      return FALSE;
    if (field)
      join (all, field);
  }
  *found = sorted (all);
  return TRUE;
}
