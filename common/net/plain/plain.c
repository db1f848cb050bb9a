#include "net/plain/plain.h"

#include "net/plain/walks.h"

G_STATIC_ASSERT (CVCL_PLAIN_RANK == CVCL_NET_MAX_RANK);

#define N_READ 3

typedef struct {
  CvclProgram **program;
  const gchar *kernel;
  CvclGrid grid;
  CvclNetPlace places[N_READ];
  CvclPlainStep step;
} Launch;

struct CvclNetPlain {
  CvclBatch *batch;
  CvclMem *constants;
  GArray *launches;
};

static const CvclNetKernel *
kernel_of (const CvclNetStep *step)
{
  static const CvclNetKernel map = { cvcl_source_net_plain_map, "net_map",
    .walk = CVCL_NET_BY_VECTORS };
  static const CvclNetKernel repeat = { cvcl_source_net_plain_steps, "net_repeat",
    .channels_last = TRUE };
  static const CvclNetKernel window = { cvcl_source_net_plain_steps, "net_window",
    .channels_last = TRUE };

  if (step->kernel)
    return step->kernel;
  if (step->kind == CVCL_NET_MAP || step->layers->kind == CVCL_NET_ADD)
    return &map;
  return step->layers->kind == CVCL_NET_REPEAT ? &repeat : &window;
}

gboolean
cvcl_net_plain_is_tuned (const CvclNetStep *step)
{
  return kernel_of (step)->walk != CVCL_NET_BY_ELEMENTS;
}

#define OR_IS(NAME, op, formula) || step->arithmetic == CVCL_NET_##NAME

static gboolean
is_slow (const CvclNetStep *step)
{
  return cvcl_net_step_rare_functions (step) CVCL_NET_SLOW_ARITHMETIC (OR_IS)
      CVCL_NET_SLOW_UNARY (OR_IS);
}

/* A source is built in two ways at most, and in one for a model: with all of the rare functions and
 * the slow arithmetic, or with none. */
static CvclProgram **
order_program (CvclNetPrograms *programs, const CvclNetGraph *graph, const gchar *source)
{
  gboolean slow = FALSE;

  for (guint i = 0; i < graph->steps->len && !slow; i++) {
    const CvclNetStep *step = graph->steps->pdata[i];

    slow = kernel_of (step)->source == source && is_slow (step);
  }
  return cvcl_net_programs_order (programs, source, slow ? "-DSLOW=1" : "-DSLOW=0",
      slow ? G_MAXUINT64 << (CVCL_NET_LAST_COMMON + 1) : 0);
}

static gint
append (GArray *constants, const gfloat *values, gsize count)
{
  g_array_append_vals (constants, values, count);
  return (gint) (constants->len - count);
}

static CvclPlainView
make_view (const CvclNetGraph *graph, const CvclNetTensor *tensor, GArray *constants)
{
  const CvclNetBuffer *buffer = cvcl_net_buffer (graph, tensor);
  CvclPlainView view = { tensor->type, .offset = (gint) tensor->offset };

  if (tensor->place == CVCL_NET_CONSTANTS) {
    g_array_set_size (constants, GST_ROUND_UP_4 (constants->len));
    view.offset += (gint) constants->len;
    if (buffer->floats)
      append (constants, buffer->floats, buffer->count);
    for (gint64 i = 0; buffer->integers && i < buffer->count; i++)
      append (constants, &(gfloat){ (gfloat) buffer->integers[i] }, 1);
  }
  for (guint i = 0; i < CVCL_PLAIN_RANK; i++) {
    view.dims[i] = (gint) tensor->dims[i];
    view.strides[i] = (gint) tensor->strides[i];
  }
  return view;
}

static void
describe_layer (CvclPlainStep *step, const CvclNetLayer *layer, GArray *constants)
{
  step->y = layer->y;
  step->x = layer->x;
  step->activation = layer->activation;
  step->n_activated = layer->n_activated;
  if (layer->kind == CVCL_NET_ADD) {
    step->arithmetic = CVCL_NET_SUM;
  } else if (layer->weights) {
    step->groups = layer->groups;
    step->weights = append (constants, layer->weights, cvcl_net_layer_n_weights (layer));
    step->bias = append (constants, layer->bias, layer->out.channels);
  }
}

static Launch
describe (CvclNetPrograms *programs, const CvclNetGraph *graph, CvclNetStep step, GArray *constants)
{
  const CvclNetKernel *kernel = kernel_of (&step);
  gboolean gpu = programs->batch->device->gpu_shapes;
  Launch launch = { order_program (programs, graph, kernel->source), kernel->name,
    .places = { CVCL_NET_CONSTANTS, CVCL_NET_CONSTANTS, CVCL_NET_CONSTANTS },
    .step = { .arithmetic = step.arithmetic,
        .then = step.then,
        .mode = step.mode,
        .settings = { step.settings[0], step.settings[1] },
        .activation = step.activation } };
  CvclPlainView *targets[] = { &launch.step.out, &launch.step.a, &launch.step.b, &launch.step.c };
  CvclNetTensor *tensors[CVCL_NET_MAX_TENSORS], views[1 + N_READ];
  guint n = cvcl_net_step_tensors (&step, tensors);

  g_assert (n <= G_N_ELEMENTS (views));
  for (guint i = 0; i < n; i++) {
    g_assert (gpu || tensors[i]->type != CVCL_NET_HALF);
    views[i] = *tensors[i];
  }
  launch.grid = cvcl_net_plan_walk (kernel, step.axes, gpu, views, n, &launch.step);
  for (guint i = 0; i < n; i++) {
    *targets[i] = make_view (graph, &views[i], constants);
    if (i > 0)
      launch.places[i - 1] = views[i].place;
  }
  if (step.kind == CVCL_NET_CHAIN)
    describe_layer (&launch.step, step.layers, constants);
  return launch;
}

CvclNetPlain *
cvcl_net_plain_new (
    CvclNetPrograms *programs, const CvclNetGraph *graph, const CvclNetStep *steps, guint n_steps)
{
  g_autoptr (GArray) constants = g_array_new (FALSE, TRUE, sizeof (gfloat));
  CvclBatch *batch = programs->batch;
  CvclNetPlain *self = g_new0 (CvclNetPlain, 1);

  self->batch = batch;
  self->launches = g_array_new (FALSE, FALSE, sizeof (Launch));
  for (guint i = 0; i < n_steps; i++) {
    Launch launch = describe (programs, graph, steps[i], constants);

    g_array_append_val (self->launches, launch);
  }

  gsize bytes = constants->len * sizeof (gfloat);
  if (bytes && cvcl_batch_reserve (batch, &self->constants, CVCL_MEM_DEVICE, bytes)) {
    cvcl_batch_write (batch, self->constants, 0, bytes, constants->data);
    cvcl_batch_wait (batch);
  }
  return self;
}

void
cvcl_net_plain_run (CvclNetPlain *self, const CvclNetMemory *memory)
{
  CvclMem *mems[] = { memory->scratch, memory->input,
    self->constants ? self->constants : memory->scratch };
  gsize strides[] = { memory->scratch_stride, memory->input_stride, 0 };

  for (guint i = 0; i < self->launches->len; i++) {
    Launch *launch = &g_array_index (self->launches, Launch, i);
    const CvclNetPlace *places = launch->places;
    CvclPlainStep *step = &launch->step;

    step->scale = memory->scale;
    step->a.item_words = strides[places[0]] / 4;
    step->b.item_words = strides[places[1]] / 4;
    step->c.item_words = strides[places[2]] / 4;
    step->out.item_words = memory->scratch_stride / 4;
    launch->grid.items[1] = memory->n_items;
    cvcl_batch_run (self->batch, *launch->program, launch->kernel, launch->grid,
        CVCL_MEM (mems[places[0]]), CVCL_MEM (mems[places[1]]), CVCL_MEM (mems[places[2]]),
        CVCL_MEM (memory->scratch), CVCL_VALUE (*step));
  }
}

void
cvcl_net_plain_free (CvclNetPlain *self)
{
  cvcl_mem_unref (self->constants);
  g_array_unref (self->launches);
  g_free (self);
}
