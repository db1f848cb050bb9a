#include "vision/match/scan.h"

#include <math.h>
#include <stdlib.h>

#include "kernels/match/layout.h"

extern const char cvcl_source_match_scan[];

/* The train rows are cut into slices until each compute unit has this many items. */
#define ITEMS_PER_UNIT(gpu) ((gpu) ? 512 : 4)
/* A slice has at least this many rows for each neighbour that it keeps. */
#define ROWS_PER_NEIGHBOUR 32
#define MAX_SLICES 256

struct CvclScan {
  CvclBatch *batch;
  CvclMetric metric;
  guint unit_bytes; /* of what the kernel takes as an element */
  gboolean inexact; /* keys are the bits of doubles */
  gboolean squared; /* keys stand for the squares of distances */
  gchar *options;

  CvclProgram *program, *lists_program;
  CvclMem *query_panels, *train_panels, *lists, *cursors, *results;
};

typedef struct {
  const CvclRows *query, *train;
  guint k; /* 0 for all within max_key */
  CvclKey max_key;
  guint slices, slice_rows;
} Job;

static const gchar *
sum_type (const CvclMetric *metric)
{
  guint size = gst_cvcl_descriptor_type_get_size (metric->type);
  gboolean l2 = metric->norm == GST_CVCL_NORM_L2;

  if (metric->norm == GST_CVCL_NORM_HAMMING)
    return "uint";
  if (cvcl_metric_has_floats (metric) || (size == 4 && l2))
    return size == 8 ? "double" : "float";

  guint64 gap = (G_GUINT64_CONSTANT (1) << (8 * size)) - 1;
  return (l2 ? gap * gap : gap) * metric->length <= G_MAXUINT32 ? "uint" : "ulong";
}

CvclScan *
cvcl_scan_new (CvclBatch *batch, const CvclMetric *metric)
{
  static const gchar *const elements[] = { "uchar", "char", "ushort", "short", "int", "float",
    "double" };
  CvclScan *self = g_new0 (CvclScan, 1);
  gboolean hamming = metric->norm == GST_CVCL_NORM_HAMMING;
  const gchar *sum = sum_type (metric);

  self->batch = batch;
  self->metric = *metric;
  self->unit_bytes = hamming ? sizeof (cl_uint) : gst_cvcl_descriptor_type_get_size (metric->type);
  self->inexact = g_str_equal (sum, "float") || g_str_equal (sum, "double");
  self->squared =
      metric->norm == GST_CVCL_NORM_L2 && metric->type != GST_CVCL_DESCRIPTOR_TYPE_FLOAT64;
  self->options = g_strdup_printf ("-DELEMENT=%s -DSUM=%s -DNORM=%d -DFLOATS=%u -DINEXACT=%u",
      hamming ? "uint" : elements[metric->type], sum, hamming ? 0 : (gint) metric->norm,
      cvcl_metric_has_floats (metric) ? 8 * self->unit_bytes : 0,
      self->inexact ? 8 * self->unit_bytes : 0);
  return self;
}

void
cvcl_scan_free (CvclScan *self)
{
  if (!self)
    return;
  g_free (self->options);
  cvcl_program_free (self->program);
  cvcl_program_free (self->lists_program);
  cvcl_mem_unref (self->query_panels);
  cvcl_mem_unref (self->train_panels);
  cvcl_mem_unref (self->lists);
  cvcl_mem_unref (self->cursors);
  cvcl_mem_unref (self->results);
  g_free (self);
}

static gdouble
distance_of (const CvclScan *self, CvclKey key)
{
  union {
    CvclKey bits;
    gdouble value;
  } as = { key };
  gdouble value = self->inexact ? as.value : (gdouble) key;

  return self->squared ? sqrt (value) : value;
}

/* The greatest key whose distance, as it will be reported, is within the radius. */
static CvclKey
greatest_key (const CvclScan *self, gdouble radius)
{
  CvclKey key = 0;

  for (gint bit = 62; bit >= 0; bit--)
    if (distance_of (self, key | (CvclKey) 1 << bit) <= radius)
      key |= (CvclKey) 1 << bit;
  return key;
}

/* Cuts the train rows into slices, and queues the interleaving of both sets. */
static void
prepare (CvclScan *self, Job *job)
{
  CvclBatch *batch = self->batch;
  gboolean gpu = batch->device->gpu_shapes;
  guint row_bytes = cvcl_metric_row_bytes (&self->metric), n_train = job->train->count;
  guint wanted = batch->device->compute_units * ITEMS_PER_UNIT (gpu) /
      CVCL_DIV_UP (job->query->count, SCAN_LANES);
  guint worthwhile = n_train / ROWS_PER_NEIGHBOUR / MAX (job->k, 1);
  guint slices = CLAMP (MIN (wanted, worthwhile), 1, MAX_SLICES);

  job->slice_rows = GST_ROUND_UP_N (CVCL_DIV_UP (n_train, slices), SCAN_ROWS);
  job->slices = CVCL_DIV_UP (n_train, job->slice_rows);
  if (!self->program)
    self->program =
        cvcl_program_new (batch->context, cvcl_source_match_scan, self->options, &batch->error);
  cvcl_rows_interleave (job->query, batch, &self->lists_program, row_bytes, self->unit_bytes,
      SCAN_PANEL (gpu), &self->query_panels);
  cvcl_rows_interleave (job->train, batch, &self->lists_program, row_bytes, self->unit_bytes,
      SCAN_PANEL (gpu), &self->train_panels);
}

static void
scan (CvclScan *self, const Job *job, const CvclMem *lists)
{
  cvcl_batch_run (self->batch, self->program, "match_scan",
      CVCL_GRID_2D (CVCL_DIV_UP (job->query->count, SCAN_LANES), job->slices,
          SCAN_GROUP (self->batch->device->gpu_shapes), 1),
      CVCL_MEM (self->query_panels), CVCL_UINT (job->query->count), CVCL_MEM (self->train_panels),
      CVCL_UINT (job->train->count),
      CVCL_UINT (CVCL_DIV_UP (cvcl_metric_row_bytes (&self->metric), self->unit_bytes)),
      CVCL_UINT (job->slice_rows), CVCL_UINT (job->k), CVCL_VALUE (job->max_key),
      CVCL_MEM (self->cursors), CVCL_MEM (lists));
}

static gint
nearest_first (gconstpointer first, gconstpointer second)
{
  const CvclCandidate *a = first, *b = second;

  if (a->key != b->key)
    return a->key < b->key ? -1 : 1;
  return (a->index > b->index) - (a->index < b->index);
}

/* Fetches `total` results, and sorts each query's. */
static gboolean
collect (CvclScan *self, const Job *job, gsize total, CvclMatchList *found, GError **error)
{
  cvcl_batch_download (self->batch, self->results, total * sizeof (CvclCandidate));
  if (!cvcl_batch_flush (self->batch, error))
    return FALSE;

  CvclCandidate *neighbours = self->results->host;
  const guint32 *ends = job->k ? NULL : self->cursors->host;
  *found = (CvclMatchList){ g_new (GstCvclNeighbor, total), total, NULL };
  for (gsize q = 0, at = 0; q < job->query->count; q++) {
    gsize end = ends ? ends[(q + 1) * job->slices - 1] : at + job->k;

    qsort (neighbours + at, end - at, sizeof *neighbours, nearest_first);
    for (; at < end; at++)
      found->matches[at] =
          (GstCvclNeighbor){ q, neighbours[at].index, distance_of (self, neighbours[at].key) };
  }
  return TRUE;
}

gboolean
cvcl_scan_nearest (CvclScan *self, const CvclRows *query, const CvclRows *train, guint k,
    CvclMatchList *found, GError **error)
{
  CvclBatch *batch = self->batch;
  Job job = { .query = query, .train = train, .k = k, .max_key = G_MAXUINT64 };
  gsize total = (gsize) query->count * k, size = total * sizeof (CvclCandidate);

  prepare (self, &job);
  cvcl_match_reserve (batch, &self->results, CVCL_MEM_MIRRORED, size);
  if (job.slices == 1) {
    scan (self, &job, self->results);
  } else {
    cvcl_match_reserve (batch, &self->lists, CVCL_MEM_DEVICE, size * job.slices);
    scan (self, &job, self->lists);
    cvcl_batch_run (batch, self->lists_program, "match_merge",
        CVCL_GRID_1D (query->count, LISTS_GROUP), CVCL_MEM (self->lists), CVCL_UINT (query->count),
        CVCL_UINT (job.slices), CVCL_UINT (k), CVCL_MEM (self->results));
  }
  return collect (self, &job, total, found, error);
}

/* Turns the lists' lengths into their starts, and returns the sum. */
static guint64
place_lists (guint32 *cursors, gsize n_lists)
{
  guint64 total = 0;

  for (gsize i = 0; i < n_lists; i++) {
    guint32 length = cursors[i];

    cursors[i] = (guint32) total;
    total += length;
  }
  return total;
}

/* One pass counts, so that the second has exactly the room that it needs. */
gboolean
cvcl_scan_within (CvclScan *self, const CvclRows *query, const CvclRows *train, gdouble radius,
    CvclMatchList *found, GError **error)
{
  CvclBatch *batch = self->batch;
  Job job = { .query = query, .train = train, .max_key = greatest_key (self, radius) };

  prepare (self, &job);
  gsize n_lists = (gsize) query->count * job.slices, size = n_lists * sizeof (guint32);
  cvcl_match_reserve (batch, &self->cursors, CVCL_MEM_MIRRORED, size);
  cvcl_batch_zero (batch, self->cursors, 0, size);
  scan (self, &job, NULL);
  cvcl_batch_download (batch, self->cursors, size);
  if (!cvcl_batch_flush (batch, error))
    return FALSE;

  guint64 total = place_lists (self->cursors->host, n_lists);
  *found = (CvclMatchList){ 0 };
  if (total == 0)
    return TRUE;
  if (total > CVCL_MATCH_MAX_MATCHES)
    return cvcl_fail (error, LIMIT,
        "%" G_GUINT64_FORMAT " pairs lie within the radius, past the limit of %u matches. Use a "
        "smaller distance, or ask for the k nearest.",
        total, CVCL_MATCH_MAX_MATCHES);

  cvcl_match_reserve (batch, &self->results, CVCL_MEM_MIRRORED, total * sizeof (CvclCandidate));
  cvcl_batch_upload (batch, self->cursors, size);
  scan (self, &job, self->results);
  cvcl_batch_download (batch, self->cursors, size);
  return collect (self, &job, total, found, error);
}
