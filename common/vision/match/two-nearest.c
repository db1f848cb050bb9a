#include "vision/match/two-nearest.h"

#include <math.h>
#include <string.h>

#include "kernels/match/layout.h"

extern const char cvcl_source_match_two_nearest[];

/* The kernels read rows in units of this many bytes. */
#define UNIT 16

/* A result stays in the block that it was downloaded to, since a copy would take as long as the
 * search. Blocks are pinned, so a caller who keeps more results than this gets copies. */
#define MAX_LENT 3

struct CvclTwoNearest {
  CvclBatch *batch;
  guint length, padded_length;
  CvclProgram *program, *lists_program;
  CvclMem *padded_query, *padded_train;
  CvclMem *wide_train, *keys; /* for CPUs */
  CvclMem *results[MAX_LENT + 1]; /* the last is never lent */
};

gboolean
cvcl_two_nearest_suits (const CvclMetric *metric)
{
  return metric->type == GST_CVCL_DESCRIPTOR_TYPE_UINT8 && metric->norm == GST_CVCL_NORM_L2 &&
      metric->length <= TWO_MAX_LENGTH;
}

CvclTwoNearest *
cvcl_two_nearest_new (CvclBatch *batch, guint length)
{
  CvclTwoNearest *self = g_new0 (CvclTwoNearest, 1);

  self->batch = batch;
  self->length = length;
  self->padded_length = GST_ROUND_UP_N (length, UNIT);
  return self;
}

void
cvcl_two_nearest_free (CvclTwoNearest *self)
{
  if (!self)
    return;
  cvcl_program_free (self->program);
  cvcl_program_free (self->lists_program);
  cvcl_mem_unref (self->padded_query);
  cvcl_mem_unref (self->padded_train);
  cvcl_mem_unref (self->wide_train);
  cvcl_mem_unref (self->keys);
  for (gint i = 0; i <= MAX_LENT; i++)
    cvcl_mem_unref (self->results[i]);
  g_free (self);
}

static CvclRows
in_whole_units (CvclTwoNearest *self, const CvclRows *rows, CvclMem **padded)
{
  if (self->length == self->padded_length)
    return *rows;
  cvcl_rows_interleave (rows, self->batch, &self->lists_program, self->length, UNIT, 1, padded);
  return (CvclRows){ *padded, rows->count };
}

static void
search_on_gpu (CvclTwoNearest *self, CvclRows query, CvclRows train, guint k, CvclMem *results)
{
  gboolean tensor = TWO_HAS_TENSOR_CORES (self->batch->device->ptx);
  guint per_group = tensor ? TWO_TENSOR_QUERIES (self->padded_length) : TWO_TILED_QUERIES;
  guint group = tensor ? TWO_TENSOR_GROUP (self->padded_length) : TWO_TILED_GROUP;

  cvcl_batch_run (self->batch, self->program, "match_two_nearest",
      CVCL_GRID_1D (CVCL_DIV_UP (query.count, per_group) * group, group), CVCL_MEM (query.mem),
      CVCL_UINT (query.count), CVCL_MEM (train.mem), CVCL_UINT (train.count), CVCL_UINT (k),
      CVCL_MEM (results));
}

static void
search_on_cpu (CvclTwoNearest *self, CvclRows query, CvclRows train, guint k, CvclMem *results)
{
  CvclBatch *batch = self->batch;
  gsize rows = GST_ROUND_UP_N (train.count, TWO_VECTOR_ROWS);

  cvcl_match_reserve (
      batch, &self->wide_train, CVCL_MEM_DEVICE, rows * self->padded_length * sizeof (cl_short));
  cvcl_match_reserve (batch, &self->keys, CVCL_MEM_DEVICE, rows * sizeof (cl_int));
  cvcl_batch_run (batch, self->program, "match_widen", CVCL_GRID_1D (rows, LISTS_GROUP),
      CVCL_MEM (train.mem), CVCL_UINT (train.count), CVCL_MEM (self->wide_train),
      CVCL_MEM (self->keys));
  cvcl_batch_run (batch, self->program, "match_two_nearest",
      CVCL_GRID_1D (CVCL_DIV_UP (query.count, TWO_VECTOR_QUERIES), 1), CVCL_MEM (query.mem),
      CVCL_UINT (query.count), CVCL_MEM (self->wide_train), CVCL_UINT (train.count), CVCL_UINT (k),
      CVCL_MEM (results), CVCL_MEM (self->keys));
}

static guint
find_idle_block (const CvclTwoNearest *self)
{
  guint i = 0;

  while (i < MAX_LENT && self->results[i] && g_atomic_int_get (&self->results[i]->references) > 1)
    i++;
  return i;
}

/* A device without doubles leaves the square of each distance, as an integer. */
static void
take_roots (CvclMatchList *list)
{
  for (gsize i = 0; i < list->count; i++) {
    guint64 square;

    memcpy (&square, &list->matches[i].distance, sizeof square);
    list->matches[i].distance = sqrt ((gdouble) square);
  }
}

gboolean
cvcl_two_nearest_find (CvclTwoNearest *self, const CvclRows *query, const CvclRows *train, guint k,
    CvclMatchList *found, GError **error)
{
  CvclBatch *batch = self->batch;
  gsize count = (gsize) query->count * k, size = count * sizeof (GstCvclNeighbor);
  guint slot = find_idle_block (self);

  if (!self->program) {
    g_autofree gchar *options = g_strdup_printf (
        "-DLENGTH=%u -DDOUBLES=%d", self->padded_length, batch->device->has_doubles);

    self->program =
        cvcl_program_new (batch->context, cvcl_source_match_two_nearest, options, &batch->error);
  }
  cvcl_match_reserve (batch, &self->results[slot], CVCL_MEM_MIRRORED, size);

  CvclMem *block = self->results[slot];
  CvclRows queries = in_whole_units (self, query, &self->padded_query);
  CvclRows rows = in_whole_units (self, train, &self->padded_train);
  (batch->device->gpu_shapes ? search_on_gpu : search_on_cpu) (self, queries, rows, k, block);
  cvcl_batch_download (batch, block, size);
  if (!cvcl_batch_flush (batch, error))
    return FALSE;

  *found = slot < MAX_LENT ? (CvclMatchList){ block->host, count, cvcl_mem_ref (block) }
                           : (CvclMatchList){ g_memdup2 (block->host, size), count, NULL };
  if (!batch->device->has_doubles)
    take_roots (found);
  return TRUE;
}
