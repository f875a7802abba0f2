// Package realdata checks what swarms of real processes learn from Fashion-MNIST (Xiao, Rasul and
// Vollgraf, Zalando Research; MIT licence). Its tests log their figures:
//
//	BBTEST_FASHION_MNIST=/usr/share/datasets/fashion-mnist go test -tags realdata -v ./scripts/realdata
//
// BBTEST_SEED sets the seed of the jobs, which is 1 otherwise.
package realdata
