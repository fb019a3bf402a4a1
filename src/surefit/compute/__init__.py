"""What every learner stands on: compiling, threads, SIMD, distance tiles, row blocks, convergence."""
