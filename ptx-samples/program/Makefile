test: reverse
	./reverse

bug: racy
	./racy

reverse: reverse.cu
	nvcc $< -o $@

racy: reverse.cu
	nvcc -DFORGET_BARRIER $< -o $@

.PHONY: test bug
