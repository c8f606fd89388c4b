# What students' programs are linked with: the stand-in runtime and common/, each as a library for
# this toolkit and as sources, from which grader/compile/libraries.c builds it for any other. They
# never get the tool's own CFLAGS: a program cannot be linked with a sanitizer's objects.

RUNTIME_SOURCES := $(wildcard grader/runtime/*.c)
RUNTIME_FILES := $(wildcard grader/runtime/*) grader/device/wire.h grader/base/descriptor.h
SHIPPED_RUNTIME := $(RUNTIME_FILES:grader/%=$(SHARE)/runtime/source/%)
SHIPPED_COMMON := $(addprefix $(SHARE)/,$(wildcard common/*))
SHARED_FILES += $(SHIPPED_RUNTIME) $(SHIPPED_COMMON) \
	$(addprefix $(SHARE)/runtime/,libruntime.a libcommon.a cuda-version)

$(SHIPPED_RUNTIME): $(SHARE)/runtime/source/%: grader/%
	@install -Dm644 $< $@

$(SHIPPED_COMMON): $(SHARE)/%: %
	@install -Dm644 $< $@

# Rewritten only when the toolkit changes.
CUDA_VERSION = sed -n 's/^.define CUDART_VERSION *//p' $(CUDA_INCLUDE)/cuda_runtime_api.h
$(SHARE)/runtime/cuda-version: FORCE
	@mkdir -p $(@D)
	@$(CUDA_VERSION) | cmp -s - $@ || $(CUDA_VERSION) >$@

$(BUILD)/obj/linked/%.o: %.c grader/runtime/flags $(SHARE)/runtime/cuda-version
	@echo "  cc   $< (for programs)"
	@mkdir -p $(@D)
	@$(CC) @grader/runtime/flags $(WARNINGS) -Igrader -isystem $(CUDA_INCLUDE) -MMD -MP -c -o $@ $<

$(SHARE)/runtime/libruntime.a: $(RUNTIME_SOURCES:%.c=$(BUILD)/obj/linked/%.o)
	@rm -f $@ && $(AR) qcs $@ $^

$(SHARE)/runtime/libcommon.a: $(COMMON_SOURCES:%.c=$(BUILD)/obj/linked/%.o)
	@rm -f $@ && $(AR) qcs $@ $^
