# The lane loops are marked `omp simd`, which needs no OpenMP runtime. Nothing reads errno or the
# floating-point exception flags, and saying so lets square roots and selections vectorise.
$(call objects,grader/executor/alu/loops.c grader/analysis/traffic.c): \
	FILE_FLAGS = -fopenmp-simd -fno-math-errno -fno-trapping-math
