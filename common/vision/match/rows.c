#include "vision/match/rows.h"

#include <math.h>
#include <string.h>

#include "kernels/match/layout.h"

extern const char cvcl_source_match_lists[];

/* Some GPUs allow no more than 65,535 groups in the second dimension. */
#define MAX_GRID_HEIGHT 1024
/* Shorter rows, or fewer values, may look like floats by chance. */
#define MIN_TELLING_LENGTH 16
#define MIN_TELLING_VALUES 32

void
cvcl_match_list_clear (CvclMatchList *self)
{
  if (!self->block)
    g_free (self->matches);
  cvcl_mem_unref (self->block);
  *self = (CvclMatchList){ 0 };
}

gboolean
cvcl_match_reserve (CvclBatch *batch, CvclMem **mem, CvclMemKind kind, gsize size)
{
  if (!*mem || (*mem)->size < size)
    size = MAX (size, MIN (size + size / 2, batch->device->max_allocation / 2));
  return cvcl_batch_reserve (batch, mem, kind, size);
}

/* The caller's bytes need not be aligned. */
static gdouble
float_at (GstCvclDescriptorType type, const guint8 *values, gsize index)
{
  gfloat single;
  gdouble wide;

  if (type == GST_CVCL_DESCRIPTOR_TYPE_FLOAT32) {
    memcpy (&single, values + index * sizeof single, sizeof single);
    return single;
  }
  memcpy (&wide, values + index * sizeof wide, sizeof wide);
  return wide;
}

/* Whether, read as this type, every value is zero or of an everyday size, and many differ. */
static gboolean
reads_as (GstCvclDescriptorType type, const guint8 *data, gsize size)
{
  gsize count = size / gst_cvcl_descriptor_type_get_size (type), changes = 0;
  gdouble last = 0;

  for (gsize i = 0; i < count; i++) {
    gdouble value = fabs (float_at (type, data, i));

    if (value != 0 && !(value > 0x1p-32 && value < 0x1p16))
      return FALSE;
    changes += value != last;
    last = value;
  }
  return changes >= MIN_TELLING_VALUES;
}

/* Narrower values that lie close together also read as floats, but do so at any alignment. */
gboolean
cvcl_rows_check_disguise (const CvclMetric *metric, GBytes *bytes, GError **error)
{
  gsize size;
  const guint8 *data = g_bytes_get_data (bytes, &size);

  for (GstCvclDescriptorType type = GST_CVCL_DESCRIPTOR_TYPE_FLOAT64;
       type >= GST_CVCL_DESCRIPTOR_TYPE_FLOAT32; type--) {
    gsize width = gst_cvcl_descriptor_type_get_size (type), half = width / 2;

    if (metric->length >= MIN_TELLING_LENGTH &&
        width > gst_cvcl_descriptor_type_get_size (metric->type) &&
        size % (width * metric->length) == 0 && reads_as (type, data, size) &&
        !reads_as (type, data + half, size - half) &&
        !(cvcl_metric_has_floats (metric) && reads_as (metric->type, data, size)))
      return cvcl_fail (error, BAD_INPUT,
          "These bytes are %s values, but the matcher is for %s. Convert them, or state their "
          "type with set_query_typed or set_train_typed.",
          gst_cvcl_descriptor_type_get_name (type),
          gst_cvcl_descriptor_type_get_name (metric->type));
  }
  return TRUE;
}

static gboolean
check_bytes (const CvclMetric *metric, const guint8 *data, gsize size, GError **error)
{
  guint row_bytes = cvcl_metric_row_bytes (metric);
  gsize count = size / row_bytes;

  if (size % row_bytes != 0)
    return cvcl_fail (error, BAD_INPUT,
        "%" G_GSIZE_FORMAT " bytes are not a whole number of descriptors of %u %s values. Check "
        "the type and length, and pack the rows.",
        size, metric->length, gst_cvcl_descriptor_type_get_name (metric->type));
  if (count > CVCL_MATCH_MAX_ROWS)
    return cvcl_fail (error, LIMIT,
        "A set of %" G_GSIZE_FORMAT " descriptors is past the limit of %u. Match it in parts.",
        count, CVCL_MATCH_MAX_ROWS);
  for (gsize i = 0; cvcl_metric_has_floats (metric) && i < count * metric->length; i++)
    if (!isfinite (float_at (metric->type, data, i)))
      return cvcl_fail (error, BAD_INPUT,
          "Descriptor %" G_GSIZE_FORMAT " holds a NaN or an infinity. Leave it out.",
          i / metric->length);
  return TRUE;
}

gboolean
cvcl_rows_upload (
    CvclRows *self, CvclBatch *batch, const CvclMetric *metric, GBytes *bytes, GError **error)
{
  gsize size;
  const guint8 *data = g_bytes_get_data (bytes, &size);

  self->count = 0;
  if (!check_bytes (metric, data, size, error))
    return FALSE;
  /* Only a set that is being replaced is likely to be replaced again. */
  if (size > 0)
    (self->mem ? cvcl_match_reserve : cvcl_batch_reserve) (
        batch, &self->mem, CVCL_MEM_DEVICE, size);
  cvcl_batch_write (batch, self->mem, 0, size, data);
  if (!cvcl_batch_flush (batch, error))
    return FALSE;
  self->count = size / cvcl_metric_row_bytes (metric);
  return TRUE;
}

void
cvcl_rows_clear (CvclRows *self)
{
  g_clear_pointer (&self->mem, cvcl_mem_unref);
  self->count = 0;
}

void
cvcl_rows_interleave (const CvclRows *self, CvclBatch *batch, CvclProgram **program,
    guint row_bytes, guint unit_bytes, guint panel, CvclMem **panels)
{
  gsize rows = (gsize) CVCL_DIV_UP (self->count, panel) * panel;
  guint units = CVCL_DIV_UP (row_bytes, unit_bytes);

  if (!*program && cvcl_batch_ok (batch))
    *program = cvcl_program_new (batch->context, cvcl_source_match_lists, NULL, &batch->error);
  cvcl_match_reserve (batch, panels, CVCL_MEM_DEVICE, rows * units * unit_bytes);
  cvcl_batch_run (batch, *program, "match_interleave",
      CVCL_GRID_2D (rows, MIN (units, MAX_GRID_HEIGHT), LISTS_GROUP, 1), CVCL_MEM (self->mem),
      CVCL_UINT (self->count), CVCL_UINT (row_bytes), CVCL_UINT (unit_bytes), CVCL_UINT (panel),
      CVCL_MEM (*panels));
}
