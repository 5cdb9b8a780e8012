import CRigPOSIX

package enum Heap {
  /// Gives the kernel back the pages that are free, which the allocator would otherwise keep for good.
  package static func releaseFreePages() { malloc_trim(0) }
}
