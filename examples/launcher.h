/* Runs one function on every rank: those of mpirun if that started the program, or else threads. */
#pragma once

#include <jitweld.h>

#define WORKERS_HELP "Runs on N threads (default 2), or under mpirun on its ranks.\n"

typedef void argument_reader(int argc, char **argv); /* it ends the program if they are bad */
typedef void rank_function(jw_comm comm);            /* it fails by leaving an error */

/* Takes --workers N for itself, and gives the other arguments to `read`. Returns the exit status.
 */
int launch(int argc, char **argv, argument_reader *read, rank_function *work);
