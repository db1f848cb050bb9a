/* The backend for CPUs: one kernel, whose workers share out the tiles of several levels of the plan
 * in each launch. It works in float32 at either precision. */
#include "net/cpu/cpu.h"

#include <sys/mman.h>

extern const char cvcl_source_net_cpu_chains[];

/* Workers wait for each other by spinning, which only pays while tiles are short. One that gives up
 * is missed until the launch ends, so launches stay short too. */
#define MAX_AWAITED_CYCLES 4e5
#define MAX_LAUNCH_CYCLES 3e6

typedef struct {
  CvclNetBackend parent;
  CvclBatch *batch;
  CvclNetPrograms *programs;
  CvclMem *work;
  gsize scratch_size; /* at the last run; it grows only by being replaced */
  gboolean all_forms, direct; /* as the kernel's CPU_ALL_FORMS and CPU_HAS_DIRECT */
} Backend;

typedef struct {
  guint first_job, n_tiles;
  gdouble cycles, longest_tile;
} Launch;

typedef struct {
  CvclMem *jobs, *weights, *progress;
  gsize work_vectors; /* for each worker */
  GArray *launches;
  CvclProgram **program;
} Packed;

static gboolean
takes (const CvclNetBackend *backend, const CvclNetStep *step)
{
  if (step->kind != CVCL_NET_CHAIN)
    return cvcl_net_cpu_takes_product (step);
  if (step->layers->kind == CVCL_NET_GROUPED &&
      step->n_layers > (step->layers[1].kind == CVCL_NET_ADD ? 2 : 1))
    return FALSE;

  CvclNetStep part = cvcl_net_cpu_get_part (step, 0, NULL);
  return cvcl_net_cpu_takes (&part);
}

static gboolean
needs_all_forms (const CvclNetStep *step)
{
  return step->n_layers ? cvcl_net_cpu_suits_winograd (step->layers)
                        : cvcl_net_cpu_takes_product (step);
}

#define HUGE_PAGE ((gsize) 2 << 20)

/* Weights and feature maps span more small pages than a core remembers. This is only advice, which
 * counts for memory that has not been written yet. */
static void
ask_for_huge_pages (CvclBatch *batch, CvclMem *mem)
{
  if (!cvcl_batch_ok (batch) || batch->device->type != CL_DEVICE_TYPE_CPU || mem->size < HUGE_PAGE)
    return;

  gchar *start = clEnqueueMapBuffer (
      batch->queue, mem->handle, CL_TRUE, CL_MAP_READ, 0, mem->size, 0, NULL, NULL, NULL);
  if (!start)
    return;

  gsize before = -(gsize) start % HUGE_PAGE;
  (void) madvise (start + before, (mem->size - before) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
  clEnqueueUnmapMemObject (batch->queue, mem->handle, start, 0, NULL, NULL);
  clFinish (batch->queue);
}

static void
upload (CvclBatch *batch, CvclMem **mem, GArray *array)
{
  gsize size = (gsize) array->len * g_array_get_element_size (array);

  cvcl_batch_reserve (batch, mem, CVCL_MEM_DEVICE, MAX (size, 1));
  ask_for_huge_pages (batch, *mem);
  cvcl_batch_write (batch, *mem, 0, size, array->data);
  cvcl_batch_wait (batch);
}

/* The launch for a level whose first job takes `cycles`. Only on a CPU do work-groups see each
 * other's results. */
static Launch *
launch_for_level (const CvclDevice *device, GArray *launches, guint first_job, gdouble cycles)
{
  Launch *last = launches->len ? &g_array_index (launches, Launch, launches->len - 1) : NULL;

  if (last && device->type == CL_DEVICE_TYPE_CPU && last->longest_tile < MAX_AWAITED_CYCLES &&
      (last->cycles + cycles) / device->compute_units < MAX_LAUNCH_CYCLES)
    return last;
  g_array_append_vals (launches, &(Launch){ .first_job = first_job }, 1);
  return &g_array_index (launches, Launch, launches->len - 1);
}

static CpuJob
make_job (
    const CvclNetStep *step, guint index, guint n_cores, GArray *weights, CvclNetTileCost *cost)
{
  g_autofree gfloat *own_weights = NULL;
  CvclNetStep part = cvcl_net_cpu_get_part (step, index, &own_weights);
  CpuJob job = part.kind == CVCL_NET_CHAIN ? cvcl_net_cpu_pack (&part, weights)
                                           : cvcl_net_cpu_pack_product (&part);

  if (job.form < CPU_RINGS)
    *cost = cvcl_net_cpu_tile_product (&job, n_cores);
  else if (job.form == CPU_RINGS)
    *cost = cvcl_net_cpu_tile (&job, n_cores);
  else
    *cost = cvcl_net_cpu_tile_lone (&job, n_cores);
  return job;
}

static gpointer
pack (CvclNetBackend *backend, const CvclNetStep *chains, guint n_chains)
{
  Backend *self = (Backend *) backend;
  CvclBatch *batch = self->batch;
  g_autoptr (GArray) jobs = g_array_new (FALSE, FALSE, sizeof (CpuJob));
  g_autoptr (GArray) weights = g_array_new (FALSE, TRUE, sizeof (gfloat));
  Packed *packed = g_new0 (Packed, 1);
  Launch *launch = NULL;
  guint n_awaited = 0;

  packed->launches = g_array_new (FALSE, FALSE, sizeof (Launch));
  for (guint i = 0; i < n_chains; i++)
    for (guint part = 0; part < cvcl_net_cpu_count_parts (&chains[i]); part++) {
      CvclNetTileCost cost;
      CpuJob job = make_job (&chains[i], part, batch->device->compute_units, weights, &cost);

      if (!launch || (part == 0 && chains[i].level != chains[i - 1].level)) {
        launch = launch_for_level (
            batch->device, packed->launches, jobs->len, job.n_tiles * cost.cycles);
        n_awaited = launch->n_tiles;
      }
      self->all_forms |= needs_all_forms (&chains[i]);
      self->direct |= self->all_forms || job.form == CPU_DIRECT;
      job.first_tile = (gint) launch->n_tiles;
      job.n_awaited = (gint) n_awaited;
      g_array_append_val (jobs, job);
      launch->n_tiles += job.n_tiles;
      launch->cycles += job.n_tiles * cost.cycles;
      launch->longest_tile = MAX (launch->longest_tile, cost.cycles);
      packed->work_vectors = MAX (packed->work_vectors, cost.vectors);
      GST_LOG ("level %u, launch %u: form %d to %dx%d, in %d tiles of %d channels and %.0f cycles",
          chains[i].level, packed->launches->len, job.form, job.width, job.height, job.n_tiles,
          job.tile_blocks * CPU_LANES, cost.cycles);
    }
  upload (batch, &packed->jobs, jobs);
  upload (batch, &packed->weights, weights);
  cvcl_batch_reserve (
      batch, &packed->progress, CVCL_MEM_DEVICE, packed->launches->len * sizeof (CpuProgress));
  cvcl_batch_reserve (batch, &self->work, CVCL_MEM_DEVICE,
      batch->device->compute_units * packed->work_vectors * sizeof (cl_float16));
  ask_for_huge_pages (batch, self->work);

  /* Unused lanes hold any bits, and denormal numbers are slow. */
  g_autofree gchar *options = g_strdup_printf (
      "-cl-denorms-are-zero -DCPU_ALL_FORMS=%d -DCPU_HAS_DIRECT=%d", self->all_forms, self->direct);
  packed->program = cvcl_net_programs_order (
      self->programs, cvcl_source_net_cpu_chains, options, self->programs->rare);
  return packed;
}

static void
run (CvclNetBackend *backend, gpointer data, const CvclNetMemory *memory)
{
  Backend *self = (Backend *) backend;
  const Packed *packed = data;
  cl_ulong scratch_stride = memory->scratch_stride, input_stride = memory->input_stride;

  if (self->scratch_size != memory->scratch->size)
    ask_for_huge_pages (self->batch, memory->scratch);
  self->scratch_size = memory->scratch->size;
  cvcl_batch_zero (self->batch, packed->progress, 0, packed->progress->size);
  for (guint i = 0; i < packed->launches->len; i++) {
    const Launch *launch = &g_array_index (packed->launches, Launch, i);

    cvcl_batch_run (self->batch, *packed->program, "net_cpu_chains",
        CVCL_GRID_1D (self->batch->device->compute_units, 1), CVCL_MEM (packed->jobs),
        CVCL_UINT (launch->first_job), CVCL_UINT (launch->n_tiles), CVCL_UINT (memory->n_items),
        CVCL_MEM (packed->progress), CVCL_UINT (i), CVCL_MEM (packed->weights),
        CVCL_MEM (self->work), CVCL_UINT (packed->work_vectors), CVCL_MEM (memory->scratch),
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
  cvcl_mem_unref (packed->progress);
  g_array_unref (packed->launches);
  g_free (packed);
}

static void
free_backend (CvclNetBackend *backend)
{
  Backend *self = (Backend *) backend;

  cvcl_mem_unref (self->work);
  g_free (self);
}

CvclNetBackend *
cvcl_net_cpu_new (CvclNetPrograms *programs, CvclNetPrecision precision)
{
  Backend *self = g_new0 (Backend, 1);

  self->parent = (CvclNetBackend){ .spares_products = TRUE,
    .takes = takes,
    .pack = pack,
    .run = run,
    .free_packed = free_packed,
    .free = free_backend };
  self->batch = programs->batch;
  self->programs = programs;
  return &self->parent;
}
