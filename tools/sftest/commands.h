/* sftest's commands. Each is a whole main(). */
#pragma once

int sftest_measure(int argc, char **argv);
int sftest_explain(int argc, char **argv);
int sftest_run(int argc, char **argv);
