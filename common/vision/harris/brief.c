#include "vision/harris/brief.h"

#include "kernels/harris/shapes.h"

extern const char cvcl_source_harris_brief[];

/* Boxes nearer than this overlap so much that noise decides their bit. */
#define MIN_SEPARATION 4

/* The eight comparisons of a descriptor's byte. */
typedef struct {
  struct {
    gint8 x[8], y[8];
  } ends[2];
} Comparisons;

struct CvclBrief {
  CvclBatch *batch;
  CvclProgram *program;
  CvclShelf *shelf;
  CvclMem *pattern;
};

CvclBrief *
cvcl_brief_new (CvclBatch *batch)
{
  CvclBrief *self = g_new0 (CvclBrief, 1);

  self->batch = batch;
  self->shelf = cvcl_shelf_new ();
  return self;
}

void
cvcl_brief_free (CvclBrief *self)
{
  cvcl_program_free (self->program);
  cvcl_shelf_free (self->shelf);
  cvcl_mem_unref (self->pattern);
  g_free (self);
}

/* Uniform from -BRIEF_REACH to BRIEF_REACH, from a linear congruential generator. */
static gint
draw_offset (guint32 *state)
{
  *state = *state * 1664525 + 1013904223;
  return (gint) ((*state >> 16) % (2 * BRIEF_REACH + 1)) - BRIEF_REACH;
}

/* Turning a patch puts its bright side at +x, so a comparison along x nearly always has the same
 * outcome. Pairs that lie mostly along y tell patches apart. */
static gboolean
is_useful (const gint x[2], const gint y[2])
{
  gint dx = x[1] - x[0], dy = y[1] - y[0];

  for (gint end = 0; end < 2; end++)
    if (x[end] * x[end] + y[end] * y[end] > BRIEF_REACH * BRIEF_REACH)
      return FALSE;
  return dx * dx + dy * dy >= MIN_SEPARATION * MIN_SEPARATION && 2 * ABS (dx) <= ABS (dy);
}

/* Applications store descriptors, so the pattern must never change. */
static void
draw_pattern (Comparisons pattern[BRIEF_BYTES])
{
  guint32 state = 1;

  for (guint bit = 0; bit < 8 * BRIEF_BYTES;) {
    gint x[2], y[2];

    for (gint end = 0; end < 2; end++) {
      pattern[bit / 8].ends[end].x[bit % 8] = (gint8) (x[end] = draw_offset (&state));
      pattern[bit / 8].ends[end].y[bit % 8] = (gint8) (y[end] = draw_offset (&state));
    }
    bit += is_useful (x, y);
  }
}

CvclMem *
cvcl_brief_describe (
    CvclBrief *self, const CvclImage *image, CvclMem *points, guint count, guint room)
{
  CvclBatch *batch = self->batch;
  gsize lanes = CORNER_LANES (batch->device->gpu_shapes);
  gsize pattern_size = BRIEF_BYTES * sizeof (Comparisons);

  if (!self->program &&
      cvcl_batch_reserve (batch, &self->pattern, CVCL_MEM_MIRRORED, pattern_size)) {
    draw_pattern (self->pattern->host);
    cvcl_batch_upload (batch, self->pattern, pattern_size);
    /* The program stands for the pattern too, so it is made only once that has arrived. */
    GError *error = NULL;
    if (cvcl_batch_flush (batch, &error))
      self->program = cvcl_program_new (batch->context, cvcl_source_harris_brief, NULL, &error);
    batch->error = error;
  }
  if (!cvcl_batch_ok (batch))
    return NULL;

  CvclMem *descriptors = cvcl_shelf_take (
      self->shelf, batch->context, CVCL_MEM_MIRRORED, (gsize) room * BRIEF_BYTES, &batch->error);
  cvcl_batch_run (batch, self->program, "harris_brief", CVCL_GRID_1D (count * lanes, lanes),
      CVCL_MEM (image->mem), CVCL_INT (image->width), CVCL_INT (image->height),
      CVCL_INT (image->stride), CVCL_MEM (self->pattern), CVCL_MEM (points),
      CVCL_MEM (descriptors));
  return descriptors;
}
