#include "frame/map.h"

CvclSpan
cvcl_frame_get_span (const GstVideoFrame *frame, guint plane)
{
  const GstMapInfo *map = &frame->map[frame->meta ? plane : 0];
  gint64 first_row = (guint8 *) frame->data[plane] - map->data;
  gint64 row_bytes = 0, rows = 0;

  for (guint c = 0; c < GST_VIDEO_FRAME_N_COMPONENTS (frame); c++) {
    if (GST_VIDEO_FRAME_COMP_PLANE (frame, c) != plane)
      continue;
    row_bytes = MAX (row_bytes,
        (gint64) GST_VIDEO_FRAME_COMP_WIDTH (frame, c) * GST_VIDEO_FRAME_COMP_PSTRIDE (frame, c));
    rows = GST_VIDEO_FRAME_COMP_HEIGHT (frame, c);
  }

  gint64 stride = GST_VIDEO_FRAME_PLANE_STRIDE (frame, plane);
  gint64 last_row = first_row + (rows - 1) * stride;
  return (CvclSpan){ map, first_row, MIN (first_row, last_row),
    MAX (first_row, last_row) + row_bytes, rows > 1 && ABS (stride) < row_bytes };
}

/* Gives a mapped frame the size in `info`, or unmaps it if it does not hold every row. */
static gboolean
keep_if_whole (GstVideoFrame *frame, const GstVideoInfo *info)
{
  frame->info.width = info->width;
  frame->info.height = GST_VIDEO_INFO_FIELD_HEIGHT (info);
  frame->info.interlace_mode = GST_VIDEO_INTERLACE_MODE_PROGRESSIVE;
  for (guint plane = 0; plane < GST_VIDEO_FRAME_N_PLANES (frame); plane++) {
    CvclSpan span = cvcl_frame_get_span (frame, plane);

    if (span.begin < 0 || span.end > (gint64) span.map->size || span.end > G_MAXINT ||
        span.rows_overlap) {
      gst_video_frame_unmap (frame);
      return FALSE;
    }
  }
  return TRUE;
}

/* A video meta maps only the piece of memory in which a plane starts. This joins all the pieces. */
static gboolean
map_joined (
    GstVideoFrame *frame, const GstVideoInfo *info, const GstVideoMeta *meta, GstMapFlags flags)
{
  *frame = (GstVideoFrame){ .info = *info, .buffer = meta->buffer };
  for (guint plane = 0; plane < meta->n_planes; plane++)
    if (meta->offset[plane] >= gst_buffer_get_size (meta->buffer))
      return FALSE;
  if (!gst_buffer_map (meta->buffer, &frame->map[0], flags))
    return FALSE;
  for (guint plane = 0; plane < meta->n_planes; plane++) {
    frame->info.offset[plane] = meta->offset[plane];
    frame->info.stride[plane] = meta->stride[plane];
    frame->data[plane] = frame->map[0].data + meta->offset[plane];
  }
  return TRUE;
}

gboolean
cvcl_frame_map (GstVideoFrame *frame, const GstVideoInfo *info, GstBuffer *buffer,
    GstMapFlags flags, GError **error)
{
  const GstVideoMeta *meta = gst_buffer_get_video_meta (buffer);
  gint width = info->width, height = GST_VIDEO_INFO_FIELD_HEIGHT (info);

  if (MAX (width, height) > CVCL_MAX_FRAME_SIDE)
    return cvcl_fail (error, LIMIT,
        "The frame is %dx%d, and the limit is %d pixels a side. Scale it down with videoscale.",
        width, height, CVCL_MAX_FRAME_SIDE);
  if (meta &&
      (meta->format != GST_VIDEO_INFO_FORMAT (info) || meta->width < (guint) info->width ||
          meta->height < (guint) info->height || meta->n_planes != GST_VIDEO_INFO_N_PLANES (info)))
    return cvcl_fail (error, BAD_INPUT,
        "A buffer's video meta (%ux%u) does not describe the %dx%d %s frame of the caps. Correct "
        "the source's caps or its meta.",
        meta->width, meta->height, width, height, GST_VIDEO_INFO_NAME (info));

  flags |= GST_VIDEO_FRAME_MAP_FLAG_NO_REF;
  if (gst_buffer_get_size (buffer) > 0 && gst_video_frame_map (frame, info, buffer, flags) &&
      keep_if_whole (frame, info))
    return TRUE;
  if (meta && gst_buffer_n_memory (buffer) > 1 && map_joined (frame, info, meta, flags) &&
      keep_if_whole (frame, info))
    return TRUE;
  return cvcl_fail (error, BAD_INPUT,
      "A buffer of %" G_GSIZE_FORMAT " bytes holds too little data for a %dx%d %s frame, or cannot "
      "be mapped. Correct the source's caps, or give its strides in a GstVideoMeta.",
      gst_buffer_get_size (buffer), width, height, GST_VIDEO_INFO_NAME (info));
}

static gboolean
lives_on_gpu (GstMemory *memory)
{
  GType gl = g_type_from_name (CVCL_GL_ALLOCATOR_TYPE);

  return gst_memory_is_type (memory, CVCL_CUDA_MEMORY_TYPE) ||
      (gl && G_TYPE_CHECK_INSTANCE_TYPE (memory->allocator, gl));
}

gboolean
cvcl_frame_write_back (GstBuffer *buffer, GError **error)
{
  for (guint i = 0; i < gst_buffer_n_memory (buffer); i++) {
    GstMemory *memory = gst_buffer_peek_memory (buffer, i);
    GstMapInfo map;

    if (!lives_on_gpu (memory))
      continue;
    if (!gst_memory_map (memory, &map, GST_MAP_READ | CVCL_MAP_DEVICE))
      return cvcl_fail (error, BAD_INPUT,
          "The changed frame could not be written back to its %s. Put the caps video/x-raw before "
          "this element, so that it receives ordinary memory.",
          memory->allocator->mem_type);
    gst_memory_unmap (memory, &map);
  }
  return TRUE;
}
