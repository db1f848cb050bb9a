/* Turns a chain of layers into a job for kernels/net/cpu.cl, with weights in the order of reading.
 */
#include <math.h>

#include "net/cpu.h"

/* With these, a tile of two pixels always fits the ring. */
#define MAX_REACH 31
#define MAX_STRIDE 8

#define STREAMED_BYTES (4 << 20)

static const CvclNetWindow one_pixel = { 1, 1, 0, 1 };

static gint64
depth_of (const CvclNetLayer *layer)
{
  return (gint64) layer->y.size * layer->x.size * (layer->in.channels / layer->groups);
}

static gboolean
tiles_without_overlap (const CvclNetLayer *layer, gint side)
{
  const CvclNetWindow *y = &layer->y, *x = &layer->x;

  return y->size == side && y->stride == side && y->pad == 0 && y->dilation == 1 &&
      x->size == side && x->stride == side && x->pad == 0 && x->dilation == 1 &&
      layer->out.height == layer->in.height / side && layer->out.width == layer->in.width / side;
}

static gboolean
fits_ring (CvclNetWindow window)
{
  return (gint64) (window.size - 1) * window.dilation < MAX_REACH && window.stride <= MAX_STRIDE;
}

gboolean
cvcl_net_cpu_find_stages (const CvclNetStep *chain, CvclNetStages *stages)
{
  const CvclNetLayer *layer = chain->layers, *end = layer + chain->n_layers;

  *stages = (CvclNetStages){ 0 };
  if (layer->kind == CVCL_NET_REPEAT)
    stages->repeat = layer++;
  else if (layer->kind == CVCL_NET_DENSE && depth_of (layer) <= CPU_MAX_DEPTH)
    stages->dense = layer++;
  if (layer < end && stages->dense && layer->kind == CVCL_NET_DENSE &&
      layer->in.channels <= CPU_MAX_BETWEEN && tiles_without_overlap (layer, 1)) {
    stages->before = stages->dense;
    stages->dense = layer++;
  }
  if (layer < end && (layer->kind == CVCL_NET_DEPTHWISE || layer->kind == CVCL_NET_MAX_POOL) &&
      fits_ring (layer->y) && fits_ring (layer->x))
    stages->filter = layer++;
  if (layer < end && stages->filter && layer->kind == CVCL_NET_MAX_POOL &&
      tiles_without_overlap (layer, 2))
    stages->pool = layer++;
  if (layer < end && layer->kind == CVCL_NET_ADD && layer->operand.strides[1] == 1)
    stages->add = layer++;
  return layer == end;
}

static CpuView
view_of (const CvclNetTensor *tensor)
{
  return (CpuView){ (gint) tensor->offset, tensor->dims[1] > 1 ? (gint) tensor->strides[1] : 1,
    (gint) tensor->strides[2], (gint) tensor->strides[3] };
}

static gboolean
is_large_and_aligned (CpuView view, CvclNetExtent extent)
{
  return sizeof (gfloat) * extent.channels * extent.height * extent.width >= STREAMED_BYTES &&
      (view.offset | view.row | view.pixel) % CPU_LANES == 0;
}

static CpuFinish
finish_of (const CvclNetLayer *layer)
{
  return (CpuFinish){ layer->activation, layer->n_activated };
}

static CpuSums
pack_sums (const CvclNetLayer *layer, GArray *weights)
{
  gint depth = (gint) depth_of (layer), taps = layer->y.size * layer->x.size, inputs = depth / taps;
  guint start = weights->len, block_floats = (depth + 1) * CPU_LANES;

  g_array_set_size (weights, start + CVCL_DIV_UP (layer->out.channels, CPU_LANES) * block_floats);
  for (gint out = 0; out < layer->out.channels; out++) {
    const gfloat *from = layer->weights + (gsize) out * depth;
    gfloat *lane =
        &g_array_index (weights, gfloat, start + out / CPU_LANES * block_floats + out % CPU_LANES);

    lane[0] = layer->bias[out];
    for (gint in = 0; in < inputs; in++)
      for (gint tap = 0; tap < taps; tap++)
        lane[(1 + tap * inputs + in) * CPU_LANES] = *from++;
  }

  CpuSums sums = { .depth = depth, .weights = (gint) (start / CPU_LANES), .least = -INFINITY };
  if (layer->activation.function == CVCL_NET_CLAMP && layer->activation.b == INFINITY &&
      layer->n_activated == layer->out.channels)
    sums.least = layer->activation.a;
  else
    sums.finish = finish_of (layer);
  return sums;
}

CpuJob
cvcl_net_cpu_pack (const CvclNetStep *chain, GArray *weights)
{
  CvclNetStages stages;

  cvcl_net_cpu_find_stages (chain, &stages);

  const CvclNetLayer *first = chain->layers, *last = first + chain->n_layers - 1;
  const CvclNetLayer *filter = stages.filter;
  gboolean gathers = stages.repeat || stages.dense;
  CvclNetExtent ring = filter ? filter->in : last->out;
  gint pool = stages.pool ? 2 : 1;
  CpuJob job = {
    .input = view_of (&chain->input),
    .from_input = chain->input.place == CVCL_NET_INPUT,
    .type = chain->input.type,
    .in_channels = first->in.channels,
    .in_height = first->in.height,
    .in_width = first->in.width,
    .gather_y = gathers ? first->y : one_pixel,
    .gather_x = gathers ? first->x : one_pixel,
    .channels = ring.channels,
    .ring_height = ring.height,
    .ring_width = ring.width,
    .y = filter ? filter->y : one_pixel,
    .x = filter ? filter->x : one_pixel,
    .pool = pool,
    .output = view_of (&chain->output),
    .height = last->out.height * pool,
    .width = last->out.width * pool,
  };

  job.streams = is_large_and_aligned (job.output, last->out);
  if (stages.before)
    job.before = pack_sums (stages.before, weights);
  if (stages.dense)
    job.dense = pack_sums (stages.dense, weights);
  if (filter)
    job.filter = filter->kind == CVCL_NET_DEPTHWISE ? CPU_DEPTHWISE : CPU_MAXIMUM;
  if (filter && job.filter == CPU_DEPTHWISE)
    job.depthwise = pack_sums (filter, weights);
  if (stages.add) {
    job.adds = TRUE;
    job.operand = view_of (&stages.add->operand);
    job.sum = finish_of (stages.add);
  }
  return job;
}
