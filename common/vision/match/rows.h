/* Sets of descriptors on the device, and what searches among them have in common. */
#pragma once

#include "cl/batch.h"
#include "gstcvclmatcher.h"

#define CVCL_MATCH_MAX_LENGTH (1U << 20)
#define CVCL_MATCH_MAX_ROWS (1U << 24)
#define CVCL_MATCH_MAX_MATCHES (1U << 24)

typedef struct {
  GstCvclDescriptorType type;
  guint length;
  GstCvclNorm norm;
} CvclMetric;

/* Packed rows. Zeroed, it is an empty set. */
typedef struct {
  CvclMem *mem;
  guint count;
} CvclRows;

/* In order of query, then distance, then train row. Zeroed, it is empty. */
typedef struct {
  GstCvclNeighbor *matches;
  gsize count;
  CvclMem *block; /* that holds the matches; NULL if they are on the heap */
} CvclMatchList;

void cvcl_match_list_clear (CvclMatchList *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (CvclMatchList, cvcl_match_list_clear)

static inline guint
cvcl_metric_row_bytes (const CvclMetric *metric)
{
  return metric->length * gst_cvcl_descriptor_type_get_size (metric->type);
}

static inline gboolean
cvcl_metric_has_floats (const CvclMetric *metric)
{
  return metric->type == GST_CVCL_DESCRIPTOR_TYPE_FLOAT32 ||
      metric->type == GST_CVCL_DESCRIPTOR_TYPE_FLOAT64;
}

/* Refuses bytes that are plainly floats of another type than the metric's. */
gboolean cvcl_rows_check_disguise (const CvclMetric *metric, GBytes *bytes, GError **error);

/* Checks the bytes and copies them to the device, reusing the set's block if that is large enough.
 * After a failure the set is empty. */
gboolean cvcl_rows_upload (
    CvclRows *self, CvclBatch *batch, const CvclMetric *metric, GBytes *bytes, GError **error);
void cvcl_rows_clear (CvclRows *self);

/* Queues a copy into *panels as [panel][unit of the row][row of the panel], padded with zeros.
 * *program is where the caller keeps the kernels of lists.cl, which are built on first use. */
void cvcl_rows_interleave (const CvclRows *self, CvclBatch *batch, CvclProgram **program,
    guint row_bytes, guint unit_bytes, guint panel, CvclMem **panels);

/* cvcl_batch_reserve() with room to spare, for sizes that vary from frame to frame. */
gboolean cvcl_match_reserve (CvclBatch *batch, CvclMem **mem, CvclMemKind kind, gsize size);
