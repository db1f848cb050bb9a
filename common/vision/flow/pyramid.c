#include "vision/flow/pyramid.h"

extern const char cvcl_source_flow_pyramid[];

/* A level smaller than this shows too little to follow. */
#define MIN_SIDE 12

static void
lay_out (CvclFlowPyramid *self, CvclBatch *batch, gint width, gint height)
{
  gsize guard = (gsize) FLOW_GUARD_ROWS * GST_ROUND_UP_64 (width), size = guard;

  for (gint i = 0; i <= FLOW_MAX_LEVELS; i++) {
    self->levels[i] = (CvclFlowLevel){ (gint) size, GST_ROUND_UP_64 (width), width, height };
    size += (gsize) self->levels[i].stride * GST_ROUND_UP_2 (height);
    width = CVCL_DIV_UP (width, 2);
    height = CVCL_DIV_UP (height, 2);
  }
  size += guard;
  cvcl_batch_require (batch, 2 * size, size, "Following points in a %dx%d frame",
      self->levels[0].width, self->levels[0].height);
  cvcl_batch_reserve (batch, &self->pixels, CVCL_MEM_DEVICE, size);
  cvcl_batch_reserve (batch, &self->layout, CVCL_MEM_DEVICE, sizeof self->levels);
  cvcl_batch_zero (batch, self->pixels, 0, size);
  cvcl_batch_write (batch, self->layout, 0, sizeof self->levels, self->levels);
  if (!cvcl_batch_wait (batch))
    cvcl_flow_pyramid_clear (self);
}

static void
reduce (CvclFlowPyramid *self, CvclBatch *batch, CvclProgram *program, CvclMem *source,
    CvclFlowLevel from, gint level)
{
  CvclFlowLevel to = self->levels[level],
                copy = level == 1 ? self->levels[0] : (CvclFlowLevel){ 0 };

  cvcl_batch_run (batch, program, "flow_reduce",
      batch->device->gpu_shapes ? CVCL_GRID_2D (to.width, to.height, 32, 8)
                                : CVCL_GRID_2D (1, to.height, 1, 1),
      CVCL_MEM (source), CVCL_VALUE (from), CVCL_MEM (self->pixels), CVCL_VALUE (to),
      CVCL_VALUE (copy));
}

void
cvcl_flow_pyramid_build (
    CvclFlowPyramid *self, CvclBatch *batch, CvclProgram **program, const CvclImage *luma, gint top)
{
  if (!*program && cvcl_batch_ok (batch))
    *program = cvcl_program_new (batch->context, cvcl_source_flow_pyramid, NULL, &batch->error);
  if (self->levels[0].width != luma->width || self->levels[0].height != luma->height)
    lay_out (self, batch, luma->width, luma->height);

  while (top > 0 && MIN (self->levels[top].width, self->levels[top].height) < MIN_SIDE)
    top--;
  self->top = top;
  reduce (self, batch, *program, luma->mem,
      (CvclFlowLevel){ 0, luma->stride, luma->width, luma->height }, 1);
  for (gint level = 2; level <= top; level++)
    reduce (self, batch, *program, self->pixels, self->levels[level - 1], level);
}

void
cvcl_flow_pyramid_clear (CvclFlowPyramid *self)
{
  cvcl_mem_unref (self->pixels);
  cvcl_mem_unref (self->layout);
  *self = (CvclFlowPyramid){ 0 };
}
