/* XGBoost's C library. It is loaded when first needed, so that programs start without it. */
#pragma once

#include <xgboost/c_api.h>

#include "base/error.h"

#define XGBOOST_FUNCTIONS(DO)       \
    DO(XGBGetLastError);            \
    DO(XGDMatrixCreateFromMat);     \
    DO(XGDMatrixSetFloatInfo);      \
    DO(XGDMatrixFree);              \
    DO(XGBoosterCreate);            \
    DO(XGBoosterSetParam);          \
    DO(XGBoosterUpdateOneIter);     \
    DO(XGBoosterSaveModelToBuffer); \
    DO(XGBoosterFree)

typedef struct {
#define DECLARE(name) typeof (&(name))(name)
    XGBOOST_FUNCTIONS(DECLARE);
#undef DECLARE
} xgboost_library;

/* The library then stays loaded, and a second call is quick. */
bool xgboost_load(xgboost_library *library, error *err);
