/* Runs attention, a launch for each step. */
#include "net/gpu/gpu.h"

typedef struct {
  CvclProgram **program;
  gsize n_groups;
  CvclAttention arguments;
} Launch;

static CvclAttentionView
describe_view (const CvclNetGpu *gpu, const CvclNetTensor *tensor)
{
  CvclAttentionView view = { .offset = tensor->offset,
    .type = tensor->type,
    .rows = tensor->dims[2],
    .columns = tensor->dims[3] };

  for (guint i = 0; i < 4; i++)
    view.strides[i] = tensor->dims[i] > 1 ? tensor->strides[i] : 0;
  view.aligned = view.strides[3] == 1 &&
      tensor->type == (gpu->halves ? CVCL_NET_HALF : CVCL_NET_FLOAT) &&
      (view.offset | view.strides[0] | view.strides[1] | view.strides[2] | view.columns) % 8 == 0;
  return view;
}

static gpointer
pack (CvclNetGpu *gpu, const CvclNetStep *steps, guint n)
{
  GArray *launches = g_array_new (FALSE, FALSE, sizeof (Launch));

  for (const CvclNetStep *step = steps; step < steps + n; step++) {
    const gint64 *dims = step->input.dims;
    Launch launch = { cvcl_net_gpu_order_attention (gpu, step),
      dims[0] * dims[1] * CVCL_DIV_UP (dims[2], CVCL_ATTENTION_QUERIES (gpu->mma)),
      { describe_view (gpu, &step->input), describe_view (gpu, &step->other),
          describe_view (gpu, &step->third), describe_view (gpu, &step->output), .heads = dims[1],
          .scale = (gfloat) (step->scale / G_LN2) } };

    g_array_append_val (launches, launch);
  }
  return launches;
}

static void
run (CvclNetGpu *gpu, gpointer data, const CvclNetMemory *memory)
{
  GArray *launches = data;

  for (guint i = 0; i < launches->len; i++) {
    Launch *launch = &g_array_index (launches, Launch, i);

    launch->arguments.scratch_words = memory->scratch_stride / 4;
    cvcl_batch_run (gpu->batch, *launch->program, "net_attention",
        CVCL_GRID_2D (launch->n_groups * CVCL_LAYER_GROUP, memory->n_items, CVCL_LAYER_GROUP, 1),
        CVCL_MEM (memory->scratch), CVCL_VALUE (launch->arguments));
  }
}

const CvclNetWay cvcl_net_gpu_attention = { pack, run, (GDestroyNotify) g_array_unref };
