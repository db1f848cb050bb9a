/* Tries a program that the driver does not promise, on a made-up layer. It must give the sums that
 * the host finds. A wide tile must also give the very bits of the others, since an item meets
 * either, depending on its company. */
#include "net/gpu/gpu.h"

#include <math.h>

enum {
  SIDE = 13,
  INPUTS = 72,
  OUTPUTS = CVCL_LAYER_WIDEST,
  N_WEIGHTS = 9 * INPUTS * OUTPUTS,
  INPUT_BYTES = SIDE * SIDE * INPUTS * 2,
  OUTPUT_BYTES = SIDE * SIDE * OUTPUTS * 4,
};

static CvclNetTensor
make_map (CvclNetType type, gint64 offset, gint64 channels)
{
  return (CvclNetTensor){ .type = type,
    .rank = 4,
    .offset = offset,
    .dims = { 1, channels, SIDE, SIDE },
    .strides = { 0, 1, SIDE * channels, channels } };
}

static gpointer
run_layer (
    CvclNetGpu *gpu, const CvclNetStep *step, CvclMem *mem, CvclLayerCut cut, CvclProgram *program)
{
  gpointer packed = cvcl_net_gpu_pack_layers (gpu, step, 1, &cut, program);
  gpointer output = g_malloc0 (OUTPUT_BYTES);

  cvcl_batch_zero (gpu->batch, mem, INPUT_BYTES, OUTPUT_BYTES);
  cvcl_net_gpu_layers.run (gpu, packed, &(CvclNetMemory){ mem, mem, .n_items = 1 });
  cvcl_batch_read (gpu->batch, mem, INPUT_BYTES, OUTPUT_BYTES, output);
  cvcl_batch_wait (gpu->batch);
  cvcl_net_gpu_layers.free_packed (packed);
  return output;
}

/* Checks some of each pixel and channel. The bias is the first weights. */
static gboolean
are_sums (const gfloat *found, const guint16 *input, const gfloat *weights)
{
  for (gint i = 0; i < SIDE * SIDE * OUTPUTS; i += 61) {
    gint out = i % OUTPUTS, left = i / OUTPUTS % SIDE - 1, top = i / OUTPUTS / SIDE - 1;
    gdouble sum = weights[out];

    for (gint k = 0; k < 9 * INPUTS; k++) {
      gint x = left + k % 3, y = top + k / 3 % 3;

      if (x >= 0 && x < SIDE && y >= 0 && y < SIDE)
        sum += weights[out * 9 * INPUTS + k] *
            cvcl_net_from_half (input[(y * SIDE + x) * INPUTS + k / 9]);
    }
    if (!(fabs (found[i] - sum) < 0.25))
      return FALSE;
  }
  return TRUE;
}

gboolean
cvcl_net_gpu_passes_trial (CvclNetGpu *gpu, CvclProgram *program, CvclProgram *others)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  g_autofree gfloat *weights = g_new (gfloat, N_WEIGHTS);
  g_autofree guint16 *input = g_malloc0 (INPUT_BYTES + OUTPUT_BYTES);
  g_autoptr (CvclMem) mem = NULL;
  CvclNetStep step = { CVCL_NET_CHAIN, make_map (CVCL_NET_HALF, 0, INPUTS),
    .output = make_map (CVCL_NET_FLOAT, INPUT_BYTES / 4, OUTPUTS), .n_layers = 1,
    .layers = { { CVCL_NET_DENSE, { INPUTS, SIDE, SIDE }, { OUTPUTS, SIDE, SIDE }, { 3, 1, 1, 1 },
        { 3, 1, 1, 1 }, .groups = 1, .weights = weights, .bias = weights } } };

  for (guint i = 0; i < N_WEIGHTS; i++)
    weights[i] = (gfloat) g_rand_double_range (random, -1, 1);
  for (guint i = 0; i < INPUT_BYTES / 2; i++)
    input[i] = cvcl_net_to_half ((gfloat) g_rand_double_range (random, -8, 8));
  cvcl_net_gpu_upload (gpu, &mem, input, INPUT_BYTES + OUTPUT_BYTES);
  if (!cvcl_batch_ok (gpu->batch))
    return FALSE;

  g_autofree gfloat *narrow = run_layer (gpu, &step, mem,
      (CvclLayerCut){ .tile = CVCL_LAYER_medium, .rows = 64, .columns = 2, .columns_in_group = 2 },
      others ? others : program);
  gboolean right = are_sums (narrow, input, weights);
  if (right && others) {
    g_autofree guint8 *wide = run_layer (gpu, &step, mem,
        (CvclLayerCut){ .tile = CVCL_LAYER_wide, .rows = 128, .columns = 1, .columns_in_group = 1 },
        program);

    right = memcmp (wide, (const guint8 *) narrow, OUTPUT_BYTES) == 0;
  }
  /* All earlier work had been waited for, so any error is the trial's own. */
  right &= cvcl_batch_ok (gpu->batch);
  g_clear_error (&gpu->batch->error);
  return right;
}
