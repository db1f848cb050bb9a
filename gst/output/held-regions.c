#include "output/held-regions.h"

#include "output/regions.h"
#include "vision/track/tracker.h"

typedef struct {
  const gchar *analysed; /* interned, as labels are; NULL for the boxes with no search */
  GArray *boxes;
  gboolean current;
  guint silent_frames;
} Search;

struct CvclHeldRegions {
  const gchar *label;
  GPtrArray *searches; /* a table alone would list them in an order that varies between runs */
  GHashTable *by_label;
};

static void
search_free (gpointer data)
{
  Search *search = data;

  g_array_unref (search->boxes);
  g_free (search);
}

CvclHeldRegions *
cvcl_held_regions_new (const gchar *label)
{
  CvclHeldRegions *self = g_new (CvclHeldRegions, 1);

  *self = (CvclHeldRegions){ g_intern_string (label), g_ptr_array_new_with_free_func (search_free),
    g_hash_table_new (NULL, NULL) };
  return self;
}

void
cvcl_held_regions_free (CvclHeldRegions *self)
{
  g_hash_table_unref (self->by_label);
  g_ptr_array_unref (self->searches);
  g_free (self);
}

const gchar *
cvcl_held_regions_get_label (const CvclHeldRegions *self)
{
  return self->label;
}

/* The boxes of a search that has reported in this frame; the first call drops its old ones. */
static GArray *
renew (CvclHeldRegions *self, const gchar *analysed)
{
  Search *search = g_hash_table_lookup (self->by_label, analysed);

  if (!search) {
    search = g_new (Search, 1);
    *search = (Search){ analysed, g_array_new (FALSE, FALSE, sizeof (GstCvclObject)), FALSE, 0 };
    g_ptr_array_add (self->searches, search);
    g_hash_table_insert (self->by_label, (gpointer) analysed, search);
  }
  if (!search->current)
    g_array_set_size (search->boxes, 0);
  search->current = TRUE;
  search->silent_frames = 0;
  return search->boxes;
}

/* Returns whether the result says anything about the label that is wanted. */
static gboolean
take_result (CvclHeldRegions *self, GstCvclObjects *result)
{
  const gchar *analysed = gst_cvcl_objects_get_analysed (result);
  gboolean relevant =
      !self->label || analysed == self->label || g_hash_table_contains (self->by_label, analysed);
  guint n_objects;
  const GstCvclObject *objects = gst_cvcl_objects_get_objects (result, &n_objects);

  if (relevant)
    renew (self, analysed);
  for (guint i = 0; i < n_objects; i++) {
    const GstCvclObject *object = &objects[i];

    if (self->label && object->label != self->label)
      continue;

    /* The tracker's predictions stand in for a search that skipped the frame. */
    gboolean stands_in =
        !analysed && object->predicted && g_hash_table_contains (self->by_label, object->label);
    g_array_append_vals (renew (self, stands_in ? object->label : analysed), object, 1);
    relevant = TRUE;
  }
  return relevant;
}

CvclRegionsState
cvcl_held_regions_update (CvclHeldRegions *self, GstBuffer *buffer)
{
  g_autoptr (GPtrArray) results = cvcl_regions_collect (buffer, FALSE);
  gboolean any = FALSE, searched = FALSE, complete = TRUE;

  for (guint i = 0; i < self->searches->len; i++)
    ((Search *) self->searches->pdata[i])->current = FALSE;
  for (guint i = 0; i < results->len; i++) {
    gboolean relevant = take_result (self, results->pdata[i]);

    any |= relevant;
    searched |= relevant && gst_cvcl_objects_get_analysed (results->pdata[i]);
  }
  if (!any)
    return self->searches->len > 0 ? CVCL_REGIONS_OLD : CVCL_REGIONS_UNKNOWN;

  renew (self, NULL);
  for (guint i = self->searches->len; i-- > 0;) {
    Search *search = self->searches->pdata[i];

    if (search->current)
      continue;
    search->silent_frames += searched;
    if (search->silent_frames <= CVCL_MAX_SILENT_FRAMES) {
      complete = FALSE;
    } else {
      g_hash_table_remove (self->by_label, search->analysed);
      g_ptr_array_remove_index_fast (self->searches, i);
    }
  }
  return complete ? CVCL_REGIONS_CURRENT : CVCL_REGIONS_OLD;
}

GArray *
cvcl_held_regions_list (const CvclHeldRegions *self, gboolean with_old)
{
  GArray *boxes = g_array_new (FALSE, FALSE, sizeof (GstCvclObject));

  for (guint i = 0; i < self->searches->len; i++) {
    const Search *search = self->searches->pdata[i];

    if (search->current || with_old)
      g_array_append_vals (boxes, search->boxes->data, search->boxes->len);
  }
  return boxes;
}
