#include "buckler.h"

const char *buckler_version(void)
{
    return BUCKLER_VERSION;
}
