/* What stands behind an attacker's handle, for training. */
#pragma once

#include "attacks/text_attack.h"
#include "buckler.h"

const text_attack *attacker_attack(const buckler_attacker *a);
