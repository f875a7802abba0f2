package store

import "bbnode/store/internal/storepb"

// placement says where on disk the large segments of a checkpoint are.
type placement struct {
	extents map[span]*storepb.Extent
	// sizes are those of the blobs that the extents lie in.
	sizes map[uint64]int64
}

// span knows a segment by its memory. Values are immutable, and the pointer keeps the memory from
// being used again, so equal spans hold equal bytes.
type span struct {
	start *byte
	size  int
}

func spanOf(segment []byte) span { return span{&segment[0], len(segment)} }

// place gives the extents that hold the segments, adding to b those that are not on disk yet. A
// large segment has an extent of its own; a run of small ones shares one.
//
// An old blob is used again only while at least half of it is, so that a checkpoint never holds on
// to more than twice its size.
func (old placement) place(segments [][]byte, b *blob) ([]*storepb.Extent, placement) {
	used := map[uint64]int64{}
	for _, segment := range segments {
		if extent := old.extents[spanOf(segment)]; extent != nil {
			used[extent.Blob] += extent.Size
		}
	}
	next := placement{map[span]*storepb.Extent{}, map[uint64]int64{}}
	var extents []*storepb.Extent
	var run *storepb.Extent
	for _, segment := range segments {
		if len(segment) < minShared {
			if run == nil {
				run = b.add(nil)
				extents = append(extents, run)
			}
			b.extend(run, segment)
			continue
		}
		run = nil
		key := spanOf(segment)
		if next.extents[key] == nil {
			if extent := old.extents[key]; extent != nil && 2*used[extent.Blob] >= old.sizes[extent.Blob] {
				next.extents[key], next.sizes[extent.Blob] = extent, old.sizes[extent.Blob]
			} else {
				next.extents[key] = b.add(segment)
			}
		}
		extents = append(extents, next.extents[key])
	}
	return extents, next
}

// placementOf pairs segments with the extents that they were read from.
func placementOf(segments [][]byte, extents []*storepb.Extent, sizes map[uint64]int64) placement {
	p := placement{map[span]*storepb.Extent{}, sizes}
	var done int64 // of extents[0]
	for _, segment := range segments {
		size := int64(len(segment))
		if size >= minShared && done == 0 && size == extents[0].Size {
			p.extents[spanOf(segment)] = extents[0]
		}
		for done += size; len(extents) > 0 && done >= extents[0].Size; extents = extents[1:] {
			done -= extents[0].Size
		}
	}
	return p
}
