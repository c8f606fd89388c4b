// What hangs.cu does before it doubles its input. Each case chooses one.
enum { WORKS, NAPS, SLEEPS, SPINS, POLLS, KERNEL_LOOPS, KERNEL_PRINTS, STOPS_ITSELF, IS_WRONG };
