/* Whether what a campaign found in its folder holds on this machine. */
#pragma once

#include "mapping/campaign.h"

/* SF_MISMATCH if it does not, or if the machine shows no sign of it. May borrow more pages and add
 * to the campaign's hash, but writes nothing: the folder may turn out to be another host's. */
enum sf_status sf_fit_check(struct sf_campaign *campaign, struct sf_error *err);
