#include "vision/homography/system.h"

/* Gauss-Jordan, which needs no pivoting on normal equations. */
gboolean
cvcl_system_solve (CvclSystem *self, gint n)
{
  gdouble tiny = 1e-13 * (self->at[0][0] + self->at[2][2]);

  for (gint i = 0; i < n; i++) {
    gdouble pivot = self->at[i][i];

    if (!(pivot > tiny))
      return FALSE;
    for (gint j = i; j <= CVCL_SYSTEM_SIZE; j++)
      self->at[i][j] /= pivot;
    for (gint row = 0; row < n; row++)
      for (gint j = CVCL_SYSTEM_SIZE; row != i && j >= i; j--)
        self->at[row][j] -= self->at[row][i] * self->at[i][j];
  }
  return TRUE;
}
