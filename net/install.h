/* Bringing a resource into the data folder. */
#pragma once

#include "base/error.h"
#include "net/catalogue.h"

/* Does nothing if it is there. A word model needs the word list to be installed first. */
bool resource_install(const resource *r, const buckler_progress *progress, error *err);
