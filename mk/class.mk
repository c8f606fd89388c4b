# The scripts that `export gradescope` packs, and the class benchmark.

GRADESCOPE_SCRIPTS := $(wildcard grader/export/gradescope/*)
SHARED_FILES += $(GRADESCOPE_SCRIPTS:grader/export/%=$(SHARE)/%)

$(SHARE)/gradescope/%: grader/export/gradescope/%
	@mkdir -p $(@D)
	@cp $< $@

# STUDENTS sets the size of the class whose files all differ, and RERUN_STUDENTS the sizes at
# which an unchanged rerun is timed.
.PHONY: bench bench-class
bench: bench-class
bench-class: all
	@WARPGRADE=$(abspath $(BUILD))/warpgrade NVCC=$(NVCC) bench/class.sh "$(or $(STUDENTS),300)" $(or $(RERUN_STUDENTS),300 3000)
