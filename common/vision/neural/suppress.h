/* From a sheet's hits to its objects. */
#pragma once

#include "vision/neural/sheet.h"

/* Leaves the hits that greedy suppression within each class keeps, the best first. Their `item`
 * becomes the tile that they lie in, and their coordinates those of the stored frame. */
void cvcl_sheet_suppress (CvclSheet *sheet, gdouble overlap, gboolean landmarks);
