/* The backend for CPUs: one kernel, launched once for each level of the plan. It works in float32
 * at either precision. */
#include "net/cpu.h"

#include "net/backend.h"

extern const char cvcl_source_net_cpu[];

typedef struct {
  CvclNetBackend parent;
  CvclBatch *batch;
  CvclProgram *program;
} Backend;

typedef struct {
  guint first_job, n_tiles;
} Launch;

typedef struct {
  CvclMem *jobs, *weights;
  GArray *launches;
} Packed;

static gboolean
takes (const CvclNetBackend *backend, const CvclNetStep *chain)
{
  CvclNetStages stages;

  return cvcl_net_cpu_find_stages (chain, &stages);
}

static void
upload (CvclBatch *batch, CvclMem **mem, GArray *array)
{
  gsize size = (gsize) array->len * g_array_get_element_size (array);

  cvcl_batch_reserve (batch, mem, CVCL_MEM_DEVICE, MAX (size, 1));
  cvcl_batch_write (batch, *mem, 0, size, array->data);
  cvcl_batch_wait (batch);
}

static gpointer
pack (CvclNetBackend *backend, const CvclNetStep *chains, guint n_chains)
{
  Backend *self = (Backend *) backend;
  CvclBatch *batch = self->batch;
  g_autoptr (GArray) jobs = g_array_new (FALSE, FALSE, sizeof (CpuJob));
  g_autoptr (GArray) weights = g_array_new (FALSE, TRUE, sizeof (gfloat));
  Packed *packed = g_new0 (Packed, 1);
  GArray *launches = packed->launches = g_array_new (FALSE, FALSE, sizeof (Launch));

  for (guint i = 0; i < n_chains; i++) {
    CpuJob job = cvcl_net_cpu_pack (&chains[i], weights);

    cvcl_net_cpu_tile (&job, batch->device->compute_units);
    GST_LOG ("level %u: %dx%dx%d from depths %d, %d, %d in %d tiles of %dx%dx%d", chains[i].level,
        job.width, job.height, job.channels, job.before.depth, job.dense.depth, job.depthwise.depth,
        job.n_tiles, job.tile_width, job.tile_height, job.tile_blocks * CPU_LANES);
    g_array_append_val (jobs, job);
    if (i == 0 || chains[i].level != chains[i - 1].level)
      g_array_append_vals (launches, &(Launch){ .first_job = i }, 1);
    g_array_index (launches, Launch, launches->len - 1).n_tiles += job.n_tiles;
  }
  upload (batch, &packed->jobs, jobs);
  upload (batch, &packed->weights, weights);

  /* Unused lanes hold any bits, and denormal numbers are slow. */
  if (!self->program && cvcl_batch_ok (batch))
    self->program = cvcl_program_new (
        batch->context, cvcl_source_net_cpu, "-cl-denorms-are-zero", &batch->error);
  return packed;
}

static void
run (CvclNetBackend *backend, gpointer data, const CvclNetMemory *memory)
{
  Backend *self = (Backend *) backend;
  const Packed *packed = data;
  cl_ulong scratch_stride = memory->scratch_stride, input_stride = memory->input_stride;

  for (guint i = 0; i < packed->launches->len; i++) {
    const Launch *launch = &g_array_index (packed->launches, Launch, i);

    cvcl_batch_run (self->batch, self->program, "net_cpu_chains",
        CVCL_GRID_2D (launch->n_tiles, memory->n_items, 1, 1), CVCL_MEM (packed->jobs),
        CVCL_UINT (launch->first_job), CVCL_MEM (packed->weights), CVCL_MEM (memory->scratch),
        CVCL_VALUE (scratch_stride), CVCL_MEM (memory->input), CVCL_VALUE (input_stride),
        CVCL_FLOAT (memory->scale));
  }
}

static void
free_packed (gpointer data)
{
  Packed *packed = data;

  cvcl_mem_unref (packed->jobs);
  cvcl_mem_unref (packed->weights);
  g_array_unref (packed->launches);
  g_free (packed);
}

static void
free_backend (CvclNetBackend *backend)
{
  cvcl_program_free (((Backend *) backend)->program);
  g_free (backend);
}

CvclNetBackend *
cvcl_net_cpu_new (CvclBatch *batch, CvclNetPrecision precision)
{
  Backend *self = g_new0 (Backend, 1);

  self->parent = (CvclNetBackend){
    .takes = takes, .pack = pack, .run = run, .free_packed = free_packed, .free = free_backend
  };
  self->batch = batch;
  return &self->parent;
}
