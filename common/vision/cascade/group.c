/* Two boxes are similar if no edge differs by more than a tenth of the smaller width plus the
 * smaller height, and clusters are the connected components of that relation.
 *
 * Boxes come in few sizes. Those of one size are sorted into a grid so fine that all in a cell are
 * similar, and only cells near each other, and not yet connected, are compared box by box. */
#include "vision/cascade/group.h"

#include <math.h>
#include <string.h>

/* Something at a place in a grid. Lists are sorted by key, so by grid, row and column. */
typedef struct {
  guint64 key;
  guint index;
} Entry;

#define KEY(grid, row, column) ((guint64) (grid) << 32 | (guint64) (row) << 16 | (guint64) (column))

typedef struct {
  gint left, top, right, bottom; /* inclusive */
} Range;

typedef struct {
  guint first, end; /* in the sorted boxes */
  Range corners; /* of their top left corners */
  guint parent; /* towards the cell that stands for its cluster */
} Cell;

typedef struct {
  guint region;
  gint width, height;
  gint cell_side;
  guint first, end; /* its cells */
} Size;

typedef struct {
  const CvclDetection *boxes;
  Entry *sorted; /* the boxes, by cell */
  Entry *cell_entries;
  Cell *cells;
  guint n_cells;
} Grid;

/* A radix sort, over the bytes in which the keys differ. */
static void
sort_entries (Entry *entries, guint count)
{
  g_autofree Entry *spare = g_new (Entry, count);
  Entry *from = entries, *to = spare;
  guint64 varying = 0;

  for (guint i = 0; i < count; i++)
    varying |= entries[i].key ^ entries[0].key;
  for (gint shift = 0; shift < 64; shift += 8) {
    guint starts[257] = { 0 };

    if (!(varying >> shift & 255))
      continue;
    for (guint i = 0; i < count; i++)
      starts[(from[i].key >> shift & 255) + 1]++;
    for (guint i = 1; i < 256; i++)
      starts[i] += starts[i - 1];
    for (guint i = 0; i < count; i++)
      to[starts[from[i].key >> shift & 255]++] = from[i];

    Entry *done = to;
    to = from;
    from = done;
  }
  if (from != entries)
    memcpy (entries, from, count * sizeof *entries);
}

/* The first entry from `at` on whose key is not below `key`; quick when that is near. */
static inline guint
gallop (const Entry *entries, guint at, guint end, guint64 key)
{
  while (at < end && entries[at].key < key) {
    guint stride = 1;

    while (at + 2 * stride < end && entries[at + 2 * stride].key < key)
      stride *= 2;
    at += stride;
  }
  return at;
}

/* The first entry from `at` on that lies in a range of one grid's rows and columns, or `end`. */
static inline guint
next_in_range (const Entry *entries, guint at, guint end, guint grid, Range range)
{
  while (at < end && entries[at].key <= KEY (grid, range.bottom, range.right)) {
    gint row = (gint) (entries[at].key >> 16 & 0xffff), column = (gint) (entries[at].key & 0xffff);

    if (column >= range.left && column <= range.right)
      return at;
    at = gallop (entries, at, end, KEY (grid, row + (column > range.right), range.left));
  }
  return end;
}

static gint
tolerance (gint width, gint height)
{
  return (gint) (0.2 * (width + height) * 0.5);
}

static guint64
size_key (const CvclDetection *detection)
{
  return KEY (detection->region, detection->box.w, detection->box.h);
}

/* Sorts the boxes by size and cell, and returns the sizes, by region and then narrowest first. */
static GArray *
fill_grid (Grid *grid, guint count)
{
  GArray *sizes = g_array_new (FALSE, FALSE, sizeof (Size));
  Size *size = NULL;

  for (guint i = 0; i < count; i++)
    grid->sorted[i] = (Entry){ size_key (&grid->boxes[i]), i };
  sort_entries (grid->sorted, count);

  guint64 last_key = G_MAXUINT64;
  for (guint i = 0; i < count; i++) {
    const CvclDetection *detection = &grid->boxes[grid->sorted[i].index];
    const GstVideoRectangle *box = &detection->box;

    if (!size || grid->sorted[i].key != last_key) {
      last_key = grid->sorted[i].key;
      g_array_append_vals (sizes,
          &(Size){ detection->region, box->w, box->h, tolerance (box->w, box->h) + 1, 0, 0 }, 1);
      size = &g_array_index (sizes, Size, sizes->len - 1);
    }
    grid->sorted[i].key = KEY (sizes->len - 1, box->y / size->cell_side, box->x / size->cell_side);
  }
  sort_entries (grid->sorted, count);

  for (guint i = 0; i < count; i++) {
    const GstVideoRectangle *box = &grid->boxes[grid->sorted[i].index].box;
    guint64 key = grid->sorted[i].key;

    if (i == 0 || key != grid->sorted[i - 1].key) {
      size = &g_array_index (sizes, Size, key >> 32);
      if (size->end == 0)
        size->first = grid->n_cells;
      grid->cell_entries[grid->n_cells] = (Entry){ key, grid->n_cells };
      grid->cells[grid->n_cells] =
          (Cell){ i, i, { box->x, box->y, box->x, box->y }, grid->n_cells };
      size->end = ++grid->n_cells;
    }

    Cell *cell = &grid->cells[grid->n_cells - 1];
    Range *range = &cell->corners;
    *range = (Range){ MIN (range->left, box->x), MIN (range->top, box->y),
      MAX (range->right, box->x), MAX (range->bottom, box->y) };
    cell->end++;
  }
  return sizes;
}

static guint
find_cluster (Cell *cells, guint cell)
{
  while (cells[cell].parent != cell)
    cell = cells[cell].parent = cells[cells[cell].parent].parent;
  return cell;
}

/* `shift` holds the moves from a corner in `a` to a corner in `b` that keep the boxes similar. */
static gboolean
have_similar_boxes (const Grid *grid, const Cell *a, const Cell *b, Range shift)
{
  for (guint i = a->first; i < a->end; i++) {
    const GstVideoRectangle *box = &grid->boxes[grid->sorted[i].index].box;
    Range near = { box->x + shift.left, box->y + shift.top, box->x + shift.right,
      box->y + shift.bottom };

    if (near.left > b->corners.right || near.right < b->corners.left ||
        near.top > b->corners.bottom || near.bottom < b->corners.top)
      continue;
    for (guint j = b->first; j < b->end; j++) {
      const GstVideoRectangle *other = &grid->boxes[grid->sorted[j].index].box;

      if (other->x >= near.left && other->x <= near.right && other->y >= near.top &&
          other->y <= near.bottom)
        return TRUE;
    }
  }
  return FALSE;
}

static void
connect_sizes (Grid *grid, const Size *a, const Size *b, guint b_index)
{
  gint reach = tolerance (MIN (a->width, b->width), MIN (a->height, b->height));
  gint wider = b->width - a->width, taller = b->height - a->height, side = b->cell_side;
  Range shift = { -reach - MIN (wider, 0), -reach - MIN (taller, 0), reach - MAX (wider, 0),
    reach - MAX (taller, 0) };
  guint start = b->first;

  for (guint i = a->first; i < a->end && shift.top <= shift.bottom; i++) {
    const Cell *cell = &grid->cells[i];
    const Range *at = &cell->corners;
    Range near = { MAX (at->left + shift.left, 0) / side, MAX (at->top + shift.top, 0) / side,
      MAX (at->right + shift.right, 0) / side, MAX (at->bottom + shift.bottom, 0) / side };
    gint row_top = (gint) (grid->cell_entries[i].key >> 16 & 0xffff) * a->cell_side;

    /* No later cell of `a` reaches above this. */
    start = gallop (
        grid->cell_entries, start, b->end, KEY (b_index, MAX (row_top + shift.top, 0) / side, 0));

    guint j =
        gallop (grid->cell_entries, MAX (start, i + 1), b->end, KEY (b_index, near.top, near.left));
    for (; (j = next_in_range (grid->cell_entries, j, b->end, b_index, near)) < b->end; j++) {
      guint ours = find_cluster (grid->cells, i), theirs = find_cluster (grid->cells, j);

      if (ours != theirs && have_similar_boxes (grid, cell, &grid->cells[j], shift))
        grid->cells[MAX (ours, theirs)].parent = MIN (ours, theirs);
    }
  }
}

static void
connect_all (Grid *grid, GArray *sizes)
{
  for (guint i = 0; i < sizes->len; i++) {
    const Size *a = &g_array_index (sizes, Size, i);

    for (guint j = i; j < sizes->len; j++) {
      const Size *b = &g_array_index (sizes, Size, j);

      if (b->region != a->region || b->width - a->width > 2 * tolerance (a->width, a->height))
        break;
      connect_sizes (grid, a, b, j);
    }
  }
}

static GArray *
average_clusters (Grid *grid, guint min_neighbors)
{
  GArray *means = g_array_new (FALSE, FALSE, sizeof (CvclDetection));
  g_autofree struct {
    gint64 x, y, w, h, count;
  } *sums = g_malloc0_n (grid->n_cells, sizeof *sums);

  /* A cluster's first cell stands for it, so going backwards it is complete on reaching that. */
  for (guint c = grid->n_cells; c-- > 0;) {
    guint root = find_cluster (grid->cells, c), region = 0;

    for (guint i = grid->cells[c].first; i < grid->cells[c].end; i++) {
      const CvclDetection *detection = &grid->boxes[grid->sorted[i].index];

      sums[root].x += detection->box.x;
      sums[root].y += detection->box.y;
      sums[root].w += detection->box.w;
      sums[root].h += detection->box.h;
      sums[root].count++;
      region = detection->region;
    }
    if (root != c || sums[c].count <= min_neighbors)
      continue;

#define MEAN(field) (gint) lrintf ((gfloat) sums[c].field *(1.0F / (gfloat) sums[c].count))
    g_array_append_vals (means,
        &(CvclDetection){ { MEAN (x), MEAN (y), MEAN (w), MEAN (h) }, region, sums[c].count }, 1);
#undef MEAN
  }
  return means;
}

/* Appends the clusters that no other one swallows. */
static void
keep_outermost (const CvclDetection *clusters, guint count, GArray *kept)
{
  const gint side = 32;
  g_autofree Entry *entries = g_new (Entry, count);
  g_autofree gboolean *swallowed = g_new0 (gboolean, count);

  for (guint i = 0; i < count; i++)
    entries[i] =
        (Entry){ KEY (clusters[i].region, clusters[i].box.y / side, clusters[i].box.x / side), i };
  sort_entries (entries, count);

  for (const CvclDetection *outer = clusters; outer < clusters + count; outer++) {
    const GstVideoRectangle *box = &outer->box;
    gint dx = (gint) lrint (box->w * 0.2), dy = (gint) lrint (box->h * 0.2);
    Range grown = { MAX (box->x - dx, 0), MAX (box->y - dy, 0), box->x + box->w + dx,
      box->y + box->h + dy };
    Range near = { grown.left / side, grown.top / side, grown.right / side, grown.bottom / side };
    guint j = gallop (entries, 0, count, KEY (outer->region, near.top, near.left));

    for (; (j = next_in_range (entries, j, count, outer->region, near)) < count; j++) {
      const CvclDetection *inner = &clusters[entries[j].index];
      const GstVideoRectangle *small = &inner->box;

      swallowed[entries[j].index] |= inner != outer && small->x >= grown.left &&
          small->y >= grown.top && small->x + small->w <= grown.right &&
          small->y + small->h <= grown.bottom &&
          (outer->neighbors > MAX (3, inner->neighbors) || inner->neighbors < 3);
    }
  }
  for (guint i = 0; i < count; i++)
    if (!swallowed[i])
      g_array_append_val (kept, clusters[i]);
}

void
cvcl_group_detections (GArray *detections, guint min_neighbors)
{
  guint count = detections->len;

  if (count == 0)
    return;

  g_autofree Entry *sorted = g_new (Entry, count);
  g_autofree Entry *cell_entries = g_new0 (Entry, count);
  g_autofree Cell *cells = g_new0 (Cell, count);
  Grid grid = { &g_array_index (detections, CvclDetection, 0), sorted, cell_entries, cells, 0 };
  g_autoptr (GArray) sizes = fill_grid (&grid, count);

  connect_all (&grid, sizes);

  g_autoptr (GArray) clusters = average_clusters (&grid, min_neighbors);
  g_array_set_size (detections, 0);
  if (clusters->len > 0)
    keep_outermost (&g_array_index (clusters, CvclDetection, 0), clusters->len, detections);
}
