/* The weights that a Char-CNN starts from. */
#pragma once

#include "models/charcnn/network.h"

/* Reshapes the random weights that binding drew. Training then ties nothing together. */
void shape_first_weights(charcnn *net);
