/* One result of each kind as JSON. */
#pragma once

#include "gstcvclfeatures.h"
#include "gstcvclmatches.h"
#include "gstcvclpose.h"
#include "meta/json.h"

gboolean cvcl_json_features (
    GString *json, GstCvclFeatures *features, gboolean descriptors, GError **error);
void cvcl_json_matches (GString *json, GstCvclMatches *matches);
void cvcl_json_pose (GString *json, GstCvclPose *pose); /* with its key */
