# Every tests/test_NAME.c is one Check program.
#   make test            all of them, plainly and under AddressSanitizer and UBSan
#   make test-NAME       one of them; CK_RUN_CASE=CASE narrows it further
#   make sanitize-NAME   one of them under the sanitizers

TESTS := $(patsubst tests/test_%.c,%,$(wildcard tests/test_*.c))
TEST_SUPPORT := $(call objects,$(wildcard tests/support/*.c))
JOBS ?= $(shell nproc)
SANITIZED := BUILD=$(BUILD)/sanitize \
	CFLAGS='-O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all'

# Both builds share one cache, so that nvcc sees each test file once.
export WARPGRADE_CACHE ?= $(abspath $(BUILD))/test-cache

$(BUILD)/obj/tests/%.o: FILE_FLAGS = -Itests $(shell $(PKG_CONFIG) --cflags check)

$(BUILD)/tests/%: $(BUILD)/obj/tests/test_%.o $(TEST_SUPPORT) $(BUILD)/libgrader.a
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) $(shell $(PKG_CONFIG) --libs check)

.PHONY: test test-programs
test:
	@$(MAKE) --no-print-directory -j$(JOBS) -Otarget test-programs
	@$(MAKE) --no-print-directory -j$(JOBS) -Otarget test-programs $(SANITIZED)

test-programs: $(addprefix test-,$(TESTS))

test-%: $(BUILD)/tests/% all
	@WARPGRADE=$(abspath $(BUILD))/warpgrade $<

sanitize-%: FORCE
	@$(MAKE) --no-print-directory test-$* $(SANITIZED)
