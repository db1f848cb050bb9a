#include "cl/primitives/select.h"

#include "kernels/primitives/select.h"

extern const char cvcl_source_primitives_select[];

/* More ways save launches, and cost each key a search apiece. */
#define MAX_WAYS (CVCL_SELECT_USUAL_KEYS / SELECT_TILE)

struct CvclSelector {
  CvclBatch *batch;
  CvclProgram *program;
  CvclMem *spare;
};

CvclSelector *
cvcl_selector_new (CvclBatch *batch)
{
  CvclSelector *self = g_new0 (CvclSelector, 1);

  self->batch = batch;
  return self;
}

void
cvcl_selector_free (CvclSelector *self)
{
  if (!self)
    return;
  cvcl_program_free (self->program);
  cvcl_mem_unref (self->spare);
  g_free (self);
}

void
cvcl_selector_prebuild (CvclPrebuild *programs)
{
  cvcl_prebuild_add (programs, cvcl_source_primitives_select, NULL);
}

/* Callers may vary a usual capacity from frame to frame, without causing allocations. */
static void
reserve_spare (CvclSelector *self, guint capacity)
{
  cvcl_batch_reserve (self->batch, &self->spare, CVCL_MEM_DEVICE,
      MAX (capacity, CVCL_SELECT_USUAL_KEYS) * sizeof (cl_ulong));
}

static guint
count_passes (guint runs, guint ways)
{
  guint passes = 1;

  for (; runs > ways; passes++)
    runs = CVCL_DIV_UP (runs, ways);
  return passes;
}

static void
merge_sort (CvclSelector *self, CvclKeys keys, guint limit, CvclMem *sorted)
{
  guint tiles = CVCL_DIV_UP (keys.capacity, SELECT_TILE);
  guint passes = count_passes (tiles, MAX_WAYS), ways = 2;

  while (count_passes (tiles, ways) > passes)
    ways *= 2;
  if (passes > 1)
    reserve_spare (self, keys.capacity);

  cvcl_batch_run (self->batch, self->program, "select_sort_tiles",
      CVCL_GRID_1D (tiles * SELECT_GROUP, SELECT_GROUP), CVCL_MEM (keys.keys),
      CVCL_MEM (keys.counts), CVCL_UINT (keys.count_index), CVCL_UINT (keys.capacity));

  CvclMem *sides[] = { keys.keys, self->spare };
  for (guint pass = 0, run = SELECT_TILE; pass < passes; pass++, run *= ways)
    cvcl_batch_run (self->batch, self->program, "select_merge",
        CVCL_GRID_1D (keys.capacity * SELECT_LANES, SELECT_GROUP), CVCL_MEM (sides[pass % 2]),
        CVCL_MEM (keys.counts), CVCL_UINT (keys.count_index), CVCL_UINT (keys.capacity),
        CVCL_UINT (run), CVCL_UINT (ways), CVCL_UINT (limit),
        CVCL_MEM (pass + 1 == passes ? sorted : sides[(pass + 1) % 2]));
}

void
cvcl_selector_run (CvclSelector *self, CvclKeys keys, guint limit, CvclMem *sorted)
{
  CvclBatch *batch = self->batch;

  g_return_if_fail (keys.capacity <= CVCL_SELECT_MAX_KEYS);
  if (keys.capacity == 0 || limit == 0)
    return;
  if (!self->program && cvcl_batch_ok (batch))
    self->program =
        cvcl_program_new (batch->context, cvcl_source_primitives_select, NULL, &batch->error);

  if (!batch->device->gpu_shapes) {
    reserve_spare (self, keys.capacity);
    cvcl_batch_run (batch, self->program, "select_radix", CVCL_GRID_1D (1, 1), CVCL_MEM (keys.keys),
        CVCL_MEM (keys.counts), CVCL_UINT (keys.count_index), CVCL_UINT (keys.capacity),
        CVCL_MEM (self->spare), CVCL_UINT (limit), CVCL_MEM (sorted));
  } else if (keys.capacity <= CVCL_SELECT_FEW_KEYS) {
    cvcl_batch_run (batch, self->program, "select_compare_all",
        CVCL_GRID_1D (keys.capacity * SELECT_LANES, SELECT_GROUP), CVCL_MEM (keys.keys),
        CVCL_MEM (keys.counts), CVCL_UINT (keys.count_index), CVCL_UINT (keys.capacity),
        CVCL_UINT (limit), CVCL_MEM (sorted));
  } else {
    merge_sort (self, keys, limit, sorted);
  }
}
