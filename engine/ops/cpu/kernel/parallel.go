package kernel

// For calls body on ranges that together make up 0 to n, on up to that many threads, and returns
// when all are done. Each range starts at a multiple of grain, which should be enough work to be
// worth a thread. A panic in body reaches the caller.
func For(threads, n, grain int, body func(lo, hi int)) {
	ForWith(threads, n, grain, body, func(body func(lo, hi int), lo, hi int) { body(lo, hi) })
}

// ForWith is [For] with a body that captures nothing and is handed its job instead. On one thread
// it allocates nothing.
func ForWith[T any](threads, n, grain int, job T, body func(job T, lo, hi int)) {
	grain = max(grain, 1)
	if threads > 1 && n > grain {
		shared := new(T)
		*shared = job
		share(threads, n, grain, func(lo, hi int) { body(*shared, lo, hi) })
	} else if n > 0 {
		body(job, 0, n)
	}
}

// ProductGrain is a grain for items that each take the product of these numbers of multiplications.
func ProductGrain(cost ...int) int { return grainFor(threadProducts, cost) }

// ElementGrain is a grain for items that each visit the product of these numbers of elements.
func ElementGrain(cost ...int) int { return grainFor(threadElements, cost) }

func grainFor(least int, cost []int) int {
	for _, factor := range cost {
		least = ceilDiv(least, max(factor, 1))
	}
	return least
}
