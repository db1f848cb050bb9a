#include "frame/frame.h"

#include <string.h>

#include "frame/turns.h"

extern const char cvcl_source_frame_luma[], cvcl_source_frame_resample[];

#define GPU_RUN 4
#define CPU_RUN CVCL_MAX_FRAME_SIDE

/* All that a view's bytes depend on, besides the pixels. It has no padding. */
typedef struct {
  CvclViewKind kind;
  CvclProjection shape;
  GstVideoFormat format;
  GstVideoColorRange range;
  GstVideoColorMatrix matrix;
} ViewName;

typedef struct {
  ViewName name;
  CvclMem *mem;
  gboolean made_here;
} View;

typedef struct {
  CvclFrame public;
  CvclImport import;
  gboolean open;
  CvclTurns *turns; /* the context's; NULL where streams take none */
  gboolean has_turn;
  guint failures; /* of the batch, when the buffer was opened */
  GArray *views; /* of the open buffer */
  GPtrArray *shelves; /* one for the first view of every frame, one for the second, and so on */

  CvclProgram *resampler, *converter;
  GstVideoFormat converter_format;
  gboolean converter_limited;
} Frame;

CvclFrame *
cvcl_frame_new (CvclBatch *batch)
{
  Frame *self = g_new0 (Frame, 1);

  self->public.batch = self->import.batch = batch;
  if (batch->device->type & CL_DEVICE_TYPE_GPU)
    self->turns = cvcl_turns_of (batch->context);
  self->views = g_array_new (FALSE, FALSE, sizeof (View));
  self->shelves = g_ptr_array_new_with_free_func ((GDestroyNotify) cvcl_shelf_free);
  return &self->public;
}

void
cvcl_frame_free (CvclFrame *frame)
{
  Frame *self = (Frame *) frame;

  if (!self)
    return;
  cvcl_frame_close (frame, NULL);
  cvcl_import_clear (&self->import);
  cvcl_program_free (self->resampler);
  cvcl_program_free (self->converter);
  g_ptr_array_unref (self->shelves);
  g_array_unref (self->views);
  g_free (self);
}

gboolean
cvcl_frame_open (CvclFrame *frame, GstBuffer *buffer, const GstVideoInfo *info, GError **error)
{
  Frame *self = (Frame *) frame;

  frame->info = *info;
  frame->info.height = GST_VIDEO_INFO_FIELD_HEIGHT (info);
  frame->info.interlace_mode = GST_VIDEO_INTERLACE_MODE_PROGRESSIVE;
  frame->time = GST_BUFFER_PTS (buffer);
  frame->discontinuous = GST_BUFFER_IS_DISCONT (buffer);
  self->failures = frame->batch->failures;
  self->open = cvcl_import_open (&self->import, buffer, info, error);
  frame->in_cuda = self->import.in_cuda;
  return self->open;
}

gboolean
cvcl_frame_close (CvclFrame *frame, GError **error)
{
  Frame *self = (Frame *) frame;
  gboolean ok = cvcl_batch_flush (frame->batch, error);

  if (self->has_turn)
    cvcl_turns_leave (self->turns, frame->batch);
  self->has_turn = FALSE;
  for (guint i = 0; i < self->views->len; i++) {
    View *view = &g_array_index (self->views, View, i);

    /* An earlier flush may have reported the failure of the view's kernel. */
    if (view->made_here && view->mem && frame->batch->failures == self->failures)
      cvcl_import_leave_view (&self->import, &view->name, sizeof view->name, view->mem);
    cvcl_mem_unref (view->mem);
  }
  g_array_set_size (self->views, 0);
  if (self->open)
    cvcl_import_close (&self->import);
  self->open = FALSE;
  return ok;
}

CvclPlane
cvcl_frame_get_plane (CvclFrame *frame, guint plane)
{
  return *cvcl_import_get_planes (&((Frame *) frame)->import, plane, 1);
}

CvclColor
cvcl_frame_get_color (CvclFrame *frame)
{
  const CvclPlane *planes = cvcl_import_get_planes (
      &((Frame *) frame)->import, 0, GST_VIDEO_INFO_N_PLANES (&frame->info));

  return cvcl_format_describe_color (&frame->info, planes);
}

CvclProjection
cvcl_frame_get_upright (const CvclFrame *frame)
{
  return cvcl_projection_upright (&frame->info, frame->orientation);
}

/* Whoever asks for a view runs kernels on its own queue. Those who ask for the stored pixels may
 * gather many streams into one launch, which a limit on their number would defeat. */
static void
take_turn (Frame *self)
{
  if (self->turns && !self->has_turn)
    cvcl_turns_enter (self->turns, self->public.batch);
  self->has_turn = self->turns != NULL;
}

/* Sets *image to a view, and returns whether the caller has yet to make it. */
static gboolean
claim_view (Frame *self, CvclViewKind kind, const CvclProjection *shape, CvclImage *image)
{
  CvclBatch *batch = self->public.batch;
  const GstVideoInfo *info = &self->public.info;
  View view = { .name = { kind, *shape, GST_VIDEO_INFO_FORMAT (info), info->colorimetry.range,
                    info->colorimetry.matrix } };
  guint index = 0;

  *image = (CvclImage){ NULL, shape->width, shape->height,
    GST_ROUND_UP_64 (shape->width * (kind == CVCL_VIEW_COLOR ? 4 : 1)) };
  for (; index < self->views->len; index++) {
    const View *known = &g_array_index (self->views, View, index);

    if (memcmp (&known->name, &view.name, sizeof view.name) == 0) {
      image->mem = known->mem;
      return FALSE;
    }
  }

  view.mem = cvcl_import_find_view (&self->import, &view.name, sizeof view.name);
  view.made_here = !view.mem;
  if (index == self->shelves->len)
    g_ptr_array_add (self->shelves, cvcl_shelf_new ());
  if (view.made_here && cvcl_batch_ok (batch))
    view.mem = cvcl_shelf_take (self->shelves->pdata[index], batch->context, CVCL_MEM_DEVICE,
        (gsize) image->stride * image->height, &batch->error);
  g_array_append_val (self->views, view);
  image->mem = view.mem;
  return view.made_here;
}

static void
convert_luma (Frame *self, CvclPlane plane, const CvclImage *luma)
{
  CvclBatch *batch = self->public.batch;
  const GstVideoInfo *info = &self->public.info;
  gboolean gpu = batch->device->gpu_shapes, limited = cvcl_format_is_limited (info);
  gint run = gpu ? GPU_RUN : CPU_RUN;

  if (self->converter_format != GST_VIDEO_INFO_FORMAT (info) || self->converter_limited != limited)
    g_clear_pointer (&self->converter, cvcl_program_free);
  if (!self->converter && cvcl_batch_ok (batch)) {
    g_autofree gchar *options = cvcl_format_describe_luma (info, run);

    self->converter =
        cvcl_program_new (batch->context, cvcl_source_frame_luma, options, &batch->error);
    self->converter_format = GST_VIDEO_INFO_FORMAT (info);
    self->converter_limited = limited;
  }
  cvcl_batch_run (batch, self->converter, "luma_convert",
      CVCL_GRID_2D (CVCL_DIV_UP (luma->width, run), luma->height, gpu ? 64 : 1, 4),
      CVCL_MEM (plane.mem), CVCL_INT (plane.offset), CVCL_INT (plane.stride),
      CVCL_INT (luma->width), CVCL_INT (luma->height), CVCL_MEM (luma->mem),
      CVCL_INT (luma->stride));
}

CvclImage
cvcl_frame_get_luma (CvclFrame *frame)
{
  const GstVideoInfo *info = &frame->info;
  CvclProjection stored = { { 0, 0, info->width, info->height }, GST_VIDEO_ORIENTATION_IDENTITY,
    info->width, info->height };
  CvclImage luma;

  take_turn ((Frame *) frame);
  if (!cvcl_format_is_limited (info) && GST_VIDEO_INFO_COMP_PSTRIDE (info, 0) == 1) {
    CvclPlane plane = cvcl_frame_get_plane (frame, 0);

    if (plane.offset == 0 && plane.stride >= info->width && plane.stride % 4 == 0)
      return (CvclImage){ plane.mem, info->width, info->height, plane.stride };
  }
  if (claim_view ((Frame *) frame, CVCL_VIEW_LUMA, &stored, &luma))
    convert_luma ((Frame *) frame, cvcl_frame_get_plane (frame, 0), &luma);
  return luma;
}

CvclImage
cvcl_frame_get_view (CvclFrame *frame, CvclViewKind kind, const CvclProjection *shape)
{
  Frame *self = (Frame *) frame;
  CvclBatch *batch = frame->batch;
  CvclImage view;

  take_turn (self);
  if (kind == CVCL_VIEW_LUMA && cvcl_projection_is_identity (shape, &frame->info))
    return cvcl_frame_get_luma (frame);
  if (!claim_view (self, kind, shape, &view))
    return view;
  if (!self->resampler && cvcl_batch_ok (batch))
    self->resampler =
        cvcl_program_new (batch->context, cvcl_source_frame_resample, NULL, &batch->error);

  CvclSampling how = cvcl_projection_get_sampling (shape, TRUE);
  CvclGrid grid = CVCL_GRID_2D (view.width, view.height, 32, 8);
  if (kind == CVCL_VIEW_LUMA) {
    CvclImage luma = cvcl_frame_get_luma (frame);

    cvcl_batch_run (batch, self->resampler, "resample_luma", grid, CVCL_MEM (luma.mem),
        CVCL_INT (luma.stride), CVCL_VALUE (how), CVCL_INT (view.width), CVCL_INT (view.height),
        CVCL_MEM (view.mem), CVCL_INT (view.stride));
  } else {
    CvclColor color = cvcl_frame_get_color (frame);

    cvcl_batch_run (batch, self->resampler, "resample_color", grid, CVCL_COLOR_ARGS (color),
        CVCL_VALUE (how), CVCL_INT (view.width), CVCL_INT (view.height), CVCL_MEM (view.mem),
        CVCL_INT (view.stride));
  }
  return view;
}
