/* Neither CUDA's state nor our threads survive a fork, so a child must be refused them. */
#pragma once

#include <jitweld.h>
#include <stdbool.h>

/* Only forks after the first call count. */
void watch_for_forks(void);

bool is_forked_child(void);
jw_status check_not_a_fork(void);
