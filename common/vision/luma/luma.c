#include "vision/luma/luma.h"

extern const char cvcl_source_luma_luma[];

#define GPU_RUN 4
#define CPU_RUN CVCL_MAX_FRAME_SIDE

struct CvclLuma {
  CvclBatch *batch;
  CvclMem *staging, *image;

  CvclProgram *program; /* for this format and range */
  GstVideoFormat format;
  gboolean limited;
};

CvclLuma *
cvcl_luma_new (CvclBatch *batch)
{
  CvclLuma *self = g_new0 (CvclLuma, 1);

  self->batch = batch;
  return self;
}

void
cvcl_luma_free (CvclLuma *self)
{
  if (!self)
    return;
  cvcl_program_free (self->program);
  cvcl_mem_unref (self->staging);
  cvcl_mem_unref (self->image);
  g_free (self);
}

static gchar *
describe_format (const GstVideoFormatInfo *format, gboolean limited, gint run)
{
  const guint *at = format->poffset;
  guint depth = format->depth[0];
  guint big_endian = depth > 8 && !GST_VIDEO_FORMAT_INFO_IS_LE (format);

  if (GST_VIDEO_FORMAT_INFO_IS_RGB (format))
    return g_strdup_printf ("-DRUN=%d -DPIXEL_BYTES=%d -DRED=%u -DGREEN=%u -DBLUE=%u", run,
        format->pixel_stride[0], at[0], at[1], at[2]);
  return g_strdup_printf (
      "-DRUN=%d -DPIXEL_BYTES=%d -DLOW=%u -DHIGH=%u -DSHIFT=%u -DDEPTH=%u -DBLACK=%u -DWHITE=%u",
      run, format->pixel_stride[0], at[0] + big_endian, at[0] + !big_endian,
      format->bits > 8 ? format->shift[0] : 0, depth, limited ? 16U << (depth - 8) : 0,
      limited ? 235U << (depth - 8) : (1U << depth) - 1);
}

CvclImage
cvcl_luma_convert (CvclLuma *self, const GstVideoFrame *frame)
{
  CvclBatch *batch = self->batch;
  const GstVideoInfo *info = &frame->info;
  gboolean limited =
      GST_VIDEO_INFO_IS_YUV (info) && info->colorimetry.range != GST_VIDEO_COLOR_RANGE_0_255;
  CvclPlane plane = cvcl_upload_plane (batch, frame, 0, &self->staging);

  if (!limited && GST_VIDEO_INFO_COMP_PSTRIDE (info, 0) == 1 && plane.offset == 0 &&
      plane.stride >= info->width && plane.stride % 4 == 0)
    return (CvclImage){ plane.mem, info->width, info->height, plane.stride };

  gboolean gpu = batch->device->gpu_shapes;
  gint run = gpu ? GPU_RUN : CPU_RUN;
  if (self->format != GST_VIDEO_INFO_FORMAT (info) || self->limited != limited)
    g_clear_pointer (&self->program, cvcl_program_free);
  if (!self->program && cvcl_batch_ok (batch)) {
    g_autofree gchar *options = describe_format (info->finfo, limited, run);

    self->program =
        cvcl_program_new (batch->context, cvcl_source_luma_luma, options, &batch->error);
    self->format = GST_VIDEO_INFO_FORMAT (info);
    self->limited = limited;
  }

  gint stride = GST_ROUND_UP_64 (info->width);
  cvcl_batch_reserve (batch, &self->image, CVCL_MEM_DEVICE, (gsize) stride * info->height);
  cvcl_batch_run (batch, self->program, "luma_convert",
      CVCL_GRID_2D (CVCL_DIV_UP (info->width, run), info->height, gpu ? 64 : 1, 4),
      CVCL_MEM (plane.mem), CVCL_INT (plane.offset), CVCL_INT (plane.stride),
      CVCL_INT (info->width), CVCL_INT (info->height), CVCL_MEM (self->image), CVCL_INT (stride));
  return (CvclImage){ self->image, info->width, info->height, stride };
}
