#include "vision/neural/sheet.h"

#include <string.h>

#define YUNET_SIZE 1920
#define OPEN_SIZE 640 /* for other models that leave their size open */
/* The coarse tile's shorter side. It shrinks a face that is too large for the fine tile to no fewer
 * pixels than YuNet finds well, and costs a tenth of a 1080p canvas. */
#define COARSE_SIDE 96
#define MAX_COARSE_REDUCTION 12

static void
place_tile (CvclSheet *self, guint index, CvclProjection shape, gint x, gint y)
{
  gboolean copy = shape.orientation == GST_VIDEO_ORIENTATION_IDENTITY && shape.area.x % 2 == 0 &&
      shape.width == shape.area.w && shape.height == shape.area.h;

  self->shapes[index] = shape;
  self->canvas.tiles[index] = (NeuralTile){ x, y, shape.width, shape.height,
    index      ? NEURAL_COARSE
        : copy ? NEURAL_COPY
               : NEURAL_LINEAR,
    cvcl_projection_get_sampling (&shape, index > 0) };
}

/* YOLOX's own code rounds down. */
static CvclProjection
scaled (CvclProjection shape, gdouble factor, gboolean down)
{
  gdouble rounding = down ? 1e-6 : 0.5;

  shape.width = MAX ((gint) (shape.width * factor + rounding), 1);
  shape.height = MAX ((gint) (shape.height * factor + rounding), 1);
  return shape;
}

static void
arrange (CvclSheet *self, const CvclModelLayout *model, CvclProjection shape, gint size)
{
  const CvclLayout *layout = model->layout;
  NeuralCanvas *canvas = &self->canvas;
  gboolean yunet = layout->kind == CVCL_LAYOUT_YUNET;
  gboolean declared = model->width && (layout->kind == CVCL_LAYOUT_YOLO || (!yunet && size == 0));
  gdouble longer = MAX (shape.width, shape.height);
  gdouble factor = declared
      ? MIN ((gdouble) model->width / shape.width, (gdouble) model->height / shape.height)
      : (size           ? size
                : yunet ? MIN (longer, YUNET_SIZE)
                        : OPEN_SIZE) /
          longer;
  CvclProjection fine = scaled (shape, factor, layout->kind == CVCL_LAYOUT_YOLOX);

  canvas->width = declared ? model->width : GST_ROUND_UP_N (fine.width, NEURAL_GRAIN);
  canvas->height = declared ? model->height : GST_ROUND_UP_N (fine.height, NEURAL_GRAIN);
  canvas->background = layout->background;
  place_tile (self, 0, fine, layout->centred * (canvas->width - fine.width) / 2,
      layout->centred * (canvas->height - fine.height) / 2);
  canvas->tiles[1].y = canvas->height;

  gint shorter = MIN (fine.width, fine.height);
  if (yunet && shorter > CVCL_YUNET_LARGEST_FACE) {
    place_tile (self, 1,
        scaled (fine, MAX ((gdouble) COARSE_SIDE / shorter, 1.0 / MAX_COARSE_REDUCTION), FALSE), 0,
        canvas->height);
    canvas->height += GST_ROUND_UP_N (canvas->tiles[1].height, NEURAL_GRAIN);
  }
}

void
cvcl_sheet_init (CvclSheet *self, const CvclModelLayout *model, CvclFrame *frame,
    GstVideoRectangle area, gint size, gfloat threshold)
{
  CvclProjection shape = cvcl_frame_get_upright (frame);
  GstVideoRectangle shown = cvcl_projection_box_to_picture (&shape, area);

  *self = (CvclSheet){ .color = cvcl_frame_get_color (frame),
    .threshold = threshold,
    .hits = g_array_new (FALSE, FALSE, sizeof (NeuralHit)) };
  arrange (self, model,
      (CvclProjection){ area, shape.orientation, MAX (shown.w, 1), MAX (shown.h, 1) }, size);
  if (model->layout->bgr) {
    CvclColorLayout rgb = self->color.layout;

    memcpy (self->color.layout.to_rgb[0], rgb.to_rgb[2], sizeof rgb.to_rgb[2]);
    memcpy (self->color.layout.to_rgb[2], rgb.to_rgb[0], sizeof rgb.to_rgb[0]);
  }
}

void
cvcl_sheet_clear (CvclSheet *self)
{
  g_array_unref (self->hits);
  g_clear_error (&self->error);
}

void
cvcl_sheet_to_stored (const CvclSheet *self, guint tile, gdouble *x, gdouble *y)
{
  *x -= self->canvas.tiles[tile].x;
  *y -= self->canvas.tiles[tile].y;
  cvcl_projection_point_to_stored (&self->shapes[tile], x, y);
}
