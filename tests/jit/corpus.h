/* Graphs that between them use all that a program can hold. They are planned, and never run. */
#pragma once

/* Interns their programs; first_program() leads to them. */
void plan_corpus(void);
