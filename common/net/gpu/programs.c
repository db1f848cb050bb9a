/* Chooses the options of the GPU's programs. */
#include "net/gpu/gpu.h"

extern const char cvcl_source_net_gpu_attention[], cvcl_source_net_gpu_chains[],
    cvcl_source_net_gpu_layers[];

#define MAX_FORMS 3
/* With more registers, a compute unit would hold two groups and not three. */
#define NARROW "-cl-nv-maxrregcount=168 -DLOCAL_BYTES=%d -DLOOSE=%d -DWIDE=0"

static gchar *complete (const CvclNetGpu *gpu, const gchar *format, ...) G_GNUC_PRINTF (2, 3);

static gchar *
complete (const CvclNetGpu *gpu, const gchar *format, ...)
{
  va_list args;

  va_start (args, format);
  g_autofree gchar *own = g_strdup_vprintf (format, args);
  va_end (args);
  return g_strdup_printf ("-DCVCL_NET_HALVES=%d -DCVCL_NET_MMA=%d %s", gpu->halves, gpu->mma, own);
}

CvclProgram **
cvcl_net_gpu_order_chains (CvclNetGpu *gpu)
{
  g_autofree gchar *options =
      complete (gpu, "-DCVCL_NET_RELAY=%d -DTILE_BYTES=%d", gpu->relay, gpu->tile_bytes);

  return cvcl_net_programs_order (
      gpu->programs, cvcl_source_net_gpu_chains, options, gpu->programs->rare);
}

CvclProgram **
cvcl_net_gpu_order_attention (CvclNetGpu *gpu, const CvclNetStep *step)
{
  g_autofree gchar *options = complete (gpu, "-DDEPTH=%d -DVALUES=%d",
      GST_ROUND_UP_32 ((gint) step->input.dims[3]), GST_ROUND_UP_32 ((gint) step->third.dims[3]));

  return cvcl_net_programs_order (gpu->programs, cvcl_source_net_gpu_attention, options, 0);
}

/* The fastest first. The driver promises only the last. */
static GStrv
layers_forms (const CvclNetGpu *gpu, gboolean wide)
{
  guint ptx = gpu->batch->device->ptx;
  GStrv forms = g_new0 (gchar *, MAX_FORMS + 1), next = forms;

  if (!gpu->mma) {
    *next = complete (gpu, "-DWIDE=0");
  } else if (!wide) {
    /* Hopper gives three groups 72 KB each. Turing has 64 KB for two. */
    if (gpu->hopper)
      *next++ = complete (gpu, NARROW, 72 << 10, gpu->loose);
    *next = complete (gpu, NARROW, (ptx < 80 ? 24 : 47) << 10, gpu->loose);
  } else {
    if (gpu->hopper)
      *next++ = complete (gpu, "-DLOCAL_BYTES=%d -DWIDE=1 -DCVCL_SM90A=1", 96 << 10);
    /* Three stages are all that NVIDIA promises, and its compiler adds a few bytes. */
    if (ptx >= 80)
      *next++ = complete (gpu, "-DLOCAL_BYTES=%d -DWIDE=1", 48 << 10);
    *next = complete (gpu, "-DLOCAL_BYTES=%d -DWIDE=1", 32 << 10);
  }
  return forms;
}

void
cvcl_net_gpu_expect_layers (CvclNetGpu *gpu, gboolean wide)
{
  g_auto (GStrv) forms = layers_forms (gpu, wide);

  cvcl_net_programs_expect (gpu->programs, cvcl_source_net_gpu_layers, *forms, gpu->programs->rare);
}

typedef struct {
  CvclNetGpu *gpu;
  CvclProgram *narrow;
} Trial;

static gboolean
passes (CvclProgram *program, gpointer data)
{
  Trial *trial = data;

  return cvcl_net_gpu_passes_trial (trial->gpu, program, trial->narrow);
}

CvclProgram *
cvcl_net_gpu_get_layers (CvclNetGpu *gpu, CvclProgram *narrow)
{
  g_auto (GStrv) forms = layers_forms (gpu, narrow != NULL);
  const gchar *source = cvcl_source_net_gpu_layers;
  CvclNetPrograms *programs = gpu->programs;
  gchar **form = forms;

  for (; form[1]; form++) {
    CvclProgram *program = cvcl_net_programs_try (
        programs, source, *form, programs->rare, passes, &(Trial){ gpu, narrow });

    if (program)
      return program;
  }

  CvclProgram **promised = cvcl_net_programs_order (programs, source, *form, programs->rare);
  cvcl_net_programs_deliver (programs);
  return *promised;
}
