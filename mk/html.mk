# The pages' style sheet is compiled into the tool, as a string without its comments.

$(call objects,grader/report/html_page.c): $(BUILD)/page.css.inc

$(BUILD)/page.css.inc: grader/report/page.css
	@mkdir -p $(@D)
	@sed -E '/^\/\*|^$$/d; s/^ +//; s/["\\]/\\&/g; s/.*/"&\\n"/' $< >$@
