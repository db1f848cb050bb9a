/* The detector behind cvclfacedetect: a cascade or a network, run on the frame as it is displayed.
 */
#pragma once

#include "vision/detector/algorithm.h"

extern const CvclAlgorithm cvcl_faces_algorithm;
