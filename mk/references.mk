# `make bench-references` times four references beside the vendor's libraries. It needs a GPU.

BENCHED := scan transpose matvec stencil
BENCH_REFERENCES := $(BUILD)/bench/references
vendor_library = $(if $(wildcard $(CUDA_INCLUDE)/$(1)),$(2))

.PHONY: bench-references
bench: bench-references
bench-references:
	@if nvidia-smi -L >/dev/null 2>&1; then \
		$(MAKE) --no-print-directory $(BENCH_REFERENCES) && $(BENCH_REFERENCES); \
	else echo "bench-references: skipped, since this machine has no GPU"; fi

$(BENCH_REFERENCES): $(BENCH_REFERENCES).o $(BENCHED:%=$(BUILD)/bench/reference_%.o) \
		$(call objects,$(COMMON_SOURCES))
	@echo "  link $@"
	@$(NVCC) -arch=native -o $@ $^ $(call vendor_library,cublas_v2.h,-lcublas) \
		$(call vendor_library,nppi_filtering_functions.h,-lnppif -lnppc)

# CUB picks its tuning by the architecture that it is compiled for, so it gets the GPU's own.
$(BENCH_REFERENCES).o: bench/references.cu $(wildcard common/*.h common/*.cuh)
	@echo "  nvcc $<"
	@mkdir -p $(@D)
	@$(NVCC) -O2 -std=c++17 --extended-lambda -arch=native -Icommon -c -o $@ $<

# The references start from the same PTX as in grading. The driver finishes them for the GPU.
$(foreach name,$(BENCHED),$(eval $(BUILD)/bench/reference_$(name).o: solutions/$(name)/$(name).cu))
$(BUILD)/bench/reference_%.o:
	@echo "  nvcc $<"
	@mkdir -p $(@D)
	@$(NVCC) -O2 -arch=compute_75 -Icommon -c -o $@ $<
