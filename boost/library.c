#include "boost/library.h"

#include <dlfcn.h>

static bool missing(error *err)
{
    return FAIL(err, ERROR_UNSUPPORTED,
                "growing trees needs XGBoost 1.6 or later (Debian's package is libxgboost0): %s",
                dlerror());
}

static bool find(void *handle, const char *name, void **function, error *err)
{
    return (*function = dlsym(handle, name)) || missing(err);
}

bool xgboost_load(xgboost_library *library, error *err)
{
    /* Debian's name, and then XGBoost's own. */
    void *handle = dlopen("libxgboost.so.0", RTLD_NOW);
    if (!handle && !(handle = dlopen("libxgboost.so", RTLD_NOW)))
        return missing(err);
    bool ok = true;
#define FIND(name) ok = ok && find(handle, #name, (void **)&library->name, err)
    XGBOOST_FUNCTIONS(FIND);
#undef FIND
    return ok;
}
