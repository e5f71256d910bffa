/* Checks that write nothing. Each failure gives the path, the errno and the remedy. */
#pragma once

#include "machine/machine.h"

enum sf_status sf_host_check(void *self, enum sf_prerequisite need, struct sf_error *err);
